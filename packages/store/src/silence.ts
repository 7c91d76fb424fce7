import type { Redis } from 'ioredis';

const LOOKS_PER_SILENCE = 10;
/** The event loop reads its sockets between two looks, so one long block is not taken for a silent server. */
const FEWEST_LOOKS = 3;

/** How far a socket had come when it was first seen there. */
interface Standstill {
  awaited: unknown;
  bytesRead: number;
  since: number;
  looks: number;
}

/**
 * Ends each socket that owes a reply and has brought nothing for about `silence` milliseconds. ioredis's
 * `socketTimeout` does so with a timer for each command, which slows a busy partition by 3%.
 */
export function watchSilence(nodes: () => Redis[], silence: number): NodeJS.Timeout {
  const interval = silence / LOOKS_PER_SILENCE;
  const standstills = new WeakMap<Redis, Standstill>();

  function look(node: Redis, now: number): void {
    const awaited = node.commandQueue.peekFront();
    if (!awaited) return void standstills.delete(node);
    const { bytesRead } = node.stream;
    const last = standstills.get(node);
    if (last?.awaited !== awaited || last.bytesRead !== bytesRead) {
      standstills.set(node, { awaited, bytesRead, since: now, looks: 1 });
    } else if (++last.looks >= FEWEST_LOOKS && now - last.since > silence - 2 * interval) {
      node.stream.destroy(new Error(`no reply came for ${silence} ms`));
    }
  }

  return setInterval(() => nodes().forEach((node) => look(node, performance.now())), interval).unref();
}
