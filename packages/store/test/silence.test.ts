import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { watchSilence } from '../src/silence.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function nodeAwaiting(command, stream = { bytesRead: 0 }) {
  const node = { command, commandQueue: { peekFront: () => node.command }, stream: { ...stream, destroy: vi.fn() } };
  return node;
}

const ended = (...nodes) => nodes.map(({ stream }) => stream.destroy.mock.calls.length > 0);

test('only a socket that owes a reply and brings nothing is ended, and no later than promised', () => {
  const [silent, idle, slow, tunnel] = [nodeAwaiting({}), nodeAwaiting(), nodeAwaiting({}), nodeAwaiting({}, {})];
  watchSilence(() => [silent, idle, slow, tunnel], 2000);
  vi.advanceTimersByTime(1700);
  expect(ended(silent)).toEqual([false]);
  slow.stream.bytesRead++;
  tunnel.command = {};
  vi.advanceTimersByTime(300);
  expect(ended(silent, idle, slow, tunnel)).toEqual([true, false, false, false]);
});

test('a busy event loop gets to read a socket before it is ended, and then ends it without waiting for more looks', () => {
  const silent = nodeAwaiting({});
  const now = vi.spyOn(performance, 'now');
  watchSilence(() => [silent], 2000);
  const endedAt = [0, 15_000, 15_001].map((time) => {
    now.mockReturnValue(time);
    vi.advanceTimersToNextTimer();
    return ended(silent)[0];
  });
  expect(endedAt).toEqual([false, false, true]);
});
