import { setTimeout as sleep } from 'node:timers/promises';
import { LONGEST_WAIT, type Deferral, type Entry, type Pass } from '../gates/index.ts';
import { isSuspect } from '../poison.ts';
import type { Try } from '../try.ts';

/** They keep their place in the window, which other partitions need. */
const MOST_LINGERING = 64;

function mayLinger(attempt: Try): boolean {
  const { lingering } = attempt.host.runtime;
  // Suspects run one at a time, so one that lingered would hold up the rest.
  if (attempt.interruption || !attempt.host.flowing || isSuspect(attempt.event)) return false;
  if (lingering.size < MOST_LINGERING) lingering.add(attempt);
  return lingering.has(attempt);
}

/** Sits a deferral out in memory, and goes on with the time that a new try would have. Returns false if it may not. */
async function linger(attempt: Try, { delay }: Deferral): Promise<boolean> {
  const end = performance.now() + delay;
  while (mayLinger(attempt)) {
    const left = end - performance.now();
    if (left <= 0 && attempt.restartClock()) return true;
    await sleep(left > 0 ? Math.min(left, LONGEST_WAIT) : LONGEST_WAIT);
  }
  return false;
}

/**
 * Waits for a gate's answer, and with a pass for a slot to use it in. `enterAgain` is for a try that would have to
 * repeat steps if it were deferred: it might never get further, so it asks again without unwinding.
 */
export async function waitForPass(
  attempt: Try,
  entry: Entry,
  enterAgain: (() => Entry) | undefined,
): Promise<Pass | Deferral> {
  for (; ; entry = enterAgain()) {
    let answer = entry instanceof Promise ? await attempt.waitAtGate(entry) : entry;
    if (answer.kind === 'pass') {
      await attempt.regainSlot();
      if (answer.isGood(performance.now())) return answer;
      answer.leave('unused');
      answer = { kind: 'deferral', delay: 0 };
    }
    if (!enterAgain || !(await attempt.waitAtGate(linger(attempt, answer)))) return answer;
  }
}
