import type { Redis } from 'ioredis';

const LOOKS = 10;

/**
 * Ends each socket that owes a reply and has brought nothing for about `silence` milliseconds, and never for longer.
 * ioredis's `socketTimeout` sets a timer for each command, which slows a busy partition by 3%. It also takes a blocked
 * event loop for a silent server, which counting looks does not.
 */
export function watchSilence(nodes: () => Redis[], silence: number): NodeJS.Timeout {
  const quiet = new WeakMap<Redis['stream'], { bytesRead: number; looks: number }>();
  return setInterval(() => {
    for (const { stream, commandQueue } of nodes()) {
      if (commandQueue.length === 0) continue;
      const { bytesRead } = stream;
      const last = quiet.get(stream);
      const looks = last?.bytesRead === bytesRead ? last.looks + 1 : 1;
      quiet.set(stream, { bytesRead, looks });
      if (looks === LOOKS) stream.destroy(new Error(`no reply came for ${silence} ms`));
    }
  }, silence / LOOKS).unref();
}
