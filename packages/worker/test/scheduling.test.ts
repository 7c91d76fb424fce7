import { setImmediate as nextIteration } from 'node:timers/promises';
import { WorkerStats } from '@onceward/monitor';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { Slots } from '../src/slots.ts';
import { Turns } from '../src/turns.ts';
import { Vigil } from '../src/vigil.ts';
import { Window } from '../src/window.ts';

afterEach(() => vi.useRealTimers());

test('what one reply sets off is sent before the next reply is handled', async () => {
  const turns = new Turns();
  const log = [];
  const reply = async (name) => {
    await Promise.resolve();
    await turns.take();
    log.push(`handle ${name}`);
    turns.send(() => log.push(`send ${name}`));
    for (let step = 0; step < 20; step++) await Promise.resolve();
    log.push(`settle ${name}`);
  };
  await Promise.all(['a', 'b', 'c'].map(reply));
  await nextIteration();
  expect(log).toEqual(['a', 'b', 'c'].flatMap((name) => [`handle ${name}`, `settle ${name}`, `send ${name}`]));
});

test('a worker stays awake for replies that come soon, and soon stops for those that do not', () => {
  vi.useFakeTimers({ toFake: ['performance', 'setImmediate'] });
  const vigil = new Vigil();
  const watchesAmong = (commands, replyTime) => {
    let watches = 0;
    for (let command = 0; command < commands; command++) {
      vigil.begin();
      watches += vi.getTimerCount();
      if (replyTime === 0) vigil.end();
      vi.spyOn(performance, 'now').mockReturnValueOnce(performance.now() + replyTime);
      vi.runAllTimers();
      vigil.end();
    }
    return watches;
  };
  expect(watchesAmong(100, 0)).toBe(100);
  expect(watchesAmong(2000, 1)).toBeLessThan(20);
  watchesAmong(1000, 0);
  expect(watchesAmong(100, 0)).toBe(100);
});

function queued(slots, reactor, count, started) {
  const share = slots.shareOf(reactor);
  const line = [];
  for (let n = 0; n < count; n++) slots.offer(line, { share, start: () => started.push(reactor) > 0 }, false);
  return share;
}

test('a turn that does not fit waits for more slots only until the worker has a quiet moment', async () => {
  const slots = new Slots(90, new WorkerStats());
  const started = [];
  queued(slots, 'r', 70, started);
  queued(slots, 'r', 70, started);
  slots.fill();
  expect(started).toHaveLength(70);
  await vi.waitFor(() => expect(started).toHaveLength(90), 30_000);
});

test('a quick reactor that begins to hang gets no more than its share of contested slots', () => {
  const slots = new Slots(12, new WorkerStats());
  const started = [];
  queued(slots, 'hanging', 60, started).lastTry = 1;
  queued(slots, 'other', 60, started);
  slots.fill(false);
  expect(started.filter((name) => name === 'hanging')).toHaveLength(6);
});

test('a turn that does not fit starts even if the worker never has a quiet moment', async () => {
  const slots = new Slots(90, new WorkerStats());
  const started = [];
  queued(slots, 'r', 70, started);
  queued(slots, 'r', 70, started);
  const keepBusy = () => {
    slots.fill();
    if (started.length < 90) busy = setImmediate(keepBusy);
  };
  let busy = setImmediate(keepBusy);
  onTestFinished(() => clearImmediate(busy));
  await vi.waitFor(() => expect(started).toHaveLength(90), 30_000);
});

const burstsOf = (length, events = 50_000) => [
  { lanes: Array.from({ length: events }, (_, index) => `p${Math.floor(index / length)}`) },
];
const emptyShard = () => ({ heldEvents: 0, heldBytes: 0, lingeringBytes: 0, running: 0, wake() {} });

test('the window grows with bursts of one partition, up to its bound, and shrinks again', () => {
  const window = new Window(256, new WorkerStats());
  const sizeAfterBurstsOf = (length) => {
    window.adaptTo(burstsOf(length));
    const budgets = [];
    for (let budget; (budget = window.reserve(emptyShard()));) budgets.push(budget);
    for (const budget of budgets) window.unreserve(budget);
    return budgets.reduce((sum, { events }) => sum + events, 0);
  };
  expect(sizeAfterBurstsOf(1)).toBe(2048 + 1024);
  expect((sizeAfterBurstsOf(10) - 1024) / (10 * 2 * 256)).toBeCloseTo(1, 1);
  expect(sizeAfterBurstsOf(50_000)).toBe(8192);
  expect(sizeAfterBurstsOf(1)).toBe(2048 + 1024);
});

test('a full window that has to shrink has room again after a few events have finished', () => {
  const [window, slow] = [new Window(256, new WorkerStats()), emptyShard()];
  window.adaptTo(burstsOf(50_000));
  const budgets = [];
  for (let budget; (budget = window.reserve(emptyShard()));) budgets.push(budget);
  for (const budget of budgets) {
    window.count(slow, budget.events, 0);
    window.unreserve(budget);
    window.adaptTo(burstsOf(1, budget.events));
  }
  expect(window.reserve(emptyShard())).toBeUndefined();
  window.count(slow, -256, 0);
  expect(window.reserve(emptyShard())).toBeDefined();
});

test('a shard that holds little can fetch while others have filled the window, and one that holds more waits', () => {
  const window = new Window(256, new WorkerStats());
  const [slow, busy] = [emptyShard(), { ...emptyShard(), wake: vi.fn() }];
  window.count(slow, 2000, 0);
  window.count(busy, 100, 0);
  expect(window.reserve(busy)).toBeUndefined();
  const budget = window.reserve(emptyShard());
  expect(budget.events).toBe(64);
  window.unreserve(budget);
  window.wakeWaiting();
  expect(busy.wake).not.toHaveBeenCalled();
  window.count(slow, -200, 0);
  window.wakeWaiting();
  expect(busy.wake).toHaveBeenCalledOnce();
});

test('among many shards, one whose only events are running can fetch', () => {
  const window = new Window(256, new WorkerStats());
  const shards = Array.from({ length: 64 }, emptyShard);
  for (const shard of shards) window.count(shard, 1, 0);
  expect(window.reserve(shards[0])).toBeUndefined();
  expect(window.reserve({ ...shards[0], running: 1 }).events).toBe(64);
});
