import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { watchSilence } from '../src/silence.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const nodeOwing = (replies) => ({ commandQueue: { length: replies }, stream: { bytesRead: 0, destroy: vi.fn() } });

test('only a socket that owes a reply and brings nothing is ended, and no later than promised', () => {
  const [silent, idle, slow] = [nodeOwing(1), nodeOwing(0), nodeOwing(1)];
  watchSilence(() => [silent, idle, slow], 2000);
  vi.advanceTimersByTime(1700);
  expect(silent.stream.destroy).not.toHaveBeenCalled();
  slow.stream.bytesRead++;
  vi.advanceTimersByTime(300);
  expect([silent, idle, slow].map(({ stream }) => stream.destroy.mock.calls.length)).toEqual([1, 0, 0]);
});
