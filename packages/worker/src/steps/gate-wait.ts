import { setTimeout as sleep } from 'node:timers/promises';
import { LONGEST_WAIT, type Deferral, type Entry, type Pass } from '../gates/index.ts';
import { isSuspect } from '../poison.ts';
import type { Try } from '../try.ts';
import type { CallStep } from './call-step.ts';

function mayLinger(attempt: Try, gate: string): boolean {
  // Suspects run one at a time, so one that lingered would hold up the rest.
  if (attempt.interruption || !attempt.host.flowing || isSuspect(attempt.event)) return false;
  return attempt.host.runtime.lingering.admit(attempt, gate);
}

/** Sits a deferral out in memory, and goes on with the time that a new try would have. Returns false if it may not. */
async function linger(attempt: Try, step: CallStep, { delay, limit }: Deferral): Promise<boolean> {
  const end = performance.now() + delay;
  const gate = limit ?? `${step.effect.name} ${step.scope()}`;
  let left = delay;
  while (mayLinger(attempt, gate) && step.beginWait() > 0) {
    if (left >= 0) await sleep(Math.min(left + 1, LONGEST_WAIT));
    // Calls that are due go together, or each would wait for the one before it to end.
    else if (attempt.restartClock() || (await Promise.race([attempt.nextRestart(), sleep(LONGEST_WAIT)]))) return true;
    left = end - performance.now();
  }
  return false;
}

/** Waits for a gate's answer, and with a pass for a slot to use it in. */
async function answerTo(attempt: Try, { effect }: CallStep, entry: Entry): Promise<Pass | Deferral> {
  const { slots } = attempt.host.runtime;
  const keepsSlot = entry instanceof Promise && effect.limit !== undefined && slots.keep();
  const answer = entry instanceof Promise ? await attempt.waitAtGate(entry, keepsSlot) : entry;
  if (keepsSlot) slots.stopKeeping();
  if (answer.kind === 'deferral') return answer;
  const returning = attempt.regainSlot();
  await returning;
  const inTime = answer.isGood(performance.now());
  if (returning && effect.limit) slots.returnsLate = !inTime;
  if (inTime) return answer;
  answer.leave('unused');
  return { kind: 'deferral', delay: 0, limit: effect.limit?.name };
}

/**
 * Waits until a call may start or its try has to be deferred. `enterAgain` is for a try that would have to repeat
 * steps if it were deferred: it might never get further, so it asks again, or gives up, without unwinding.
 */
export async function waitForPass(
  attempt: Try,
  step: CallStep,
  entry: Entry,
  enterAgain: (() => Entry) | undefined,
): Promise<Pass | Deferral | 'give-up'> {
  for (; ; entry = enterAgain()) {
    const answer = await answerTo(attempt, step, entry);
    if (answer.kind === 'pass' || !enterAgain) return answer;
    const asksAgain = await attempt.waitAtGate(linger(attempt, step, answer), false);
    if (!asksAgain && (attempt.interruption || step.beginWait() > 0)) return answer;
    await attempt.regainSlot();
    if (!asksAgain) return 'give-up';
  }
}
