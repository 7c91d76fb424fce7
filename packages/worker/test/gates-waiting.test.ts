import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { defineLimit } from '@onceward/core';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { budget, busiest, effectWith, lanes, simulatedWorker, sleep, useSimulatedTime } from './gates-fleet.ts';

const succeedAfter = (ms) => () => sleep(ms).then(() => true);
const timesOf = (...workers) => workers.flatMap(({ seen }) => seen.calls.map((call) => call.at));

describe('a concurrency bound', () => {
  useSimulatedTime();

  test('defaults to a sixteenth of the worker for each scope', () => {
    const { gates } = simulatedWorker();
    const effect = effectWith({ scope: String });
    const entries = lanes(20).map((lane) => gates.enter(effect, 'hanging', lane));
    expect(entries.filter((entry) => entry.kind === 'pass').length).toBe(16);
    expect(gates.enter(effect, 'other', 'x').kind).toBe('pass');
  });

  test.each([
    [4, 20, 3000],
    [2, 100, 500],
    [1, 2000, 20],
  ])('of %i stays busy with calls of %i ms and %i partitions', async (concurrency, duration, count) => {
    const { seen, deliver } = simulatedWorker();
    const effect = effectWith({ concurrency });
    for (const lane of lanes(count)) void deliver(effect, lane, succeedAfter(duration));
    await vi.advanceTimersByTimeAsync(((count * duration) / concurrency) * 1.1);
    expect(seen.finished.length).toBe(count);
    expect(busiest(timesOf({ seen }), duration)).toBe(concurrency);
    expect(seen.longestWait).toBeLessThanOrEqual(500);
    expect(seen.deferrals).toBeLessThan(count * 10);
  });

  test('is never exceeded and loses no place, whatever the calls do', async () => {
    const call = fc.record({ scope: fc.constantFrom('a', 'b'), at: fc.nat(500), takes: fc.nat(900), fails: fc.nat(2) });
    const property = fc.asyncProperty(
      fc.array(call, { maxLength: 40, size: 'max' }),
      fc.boolean(),
      async (calls, limited) => {
        const { gates, seen, deliver } = simulatedWorker();
        const limit = limited ? defineLimit('l', { calls: 20, per: '1s' }) : undefined;
        const effect = effectWith({ concurrency: 2, scope: String, limit });
        const running = { a: 0, b: 0 };
        let most = 0;
        for (const [index, { scope, at, takes, fails }] of calls.entries()) {
          let tries = 0;
          const target = async () => {
            most = Math.max(most, ++running[scope]);
            await sleep(takes);
            running[scope]--;
            return tries++ >= fails;
          };
          setTimeout(() => deliver(effect, `p${index}`, target, scope), at);
        }
        await vi.advanceTimersByTimeAsync(1_200_000);
        gates.close();
        expect(most).toBeLessThanOrEqual(2);
        expect(seen.finished.length).toBe(calls.length);
        expect(vi.getTimerCount()).toBe(0);
      },
    );
    await fc.assert(property, { seed: 7, numRuns: 20 });
  }, 60_000);
});

describe('a limit', () => {
  useSimulatedTime();
  const effect = effectWith({ limit: defineLimit('provider', { calls: 100, per: '1s' }) });

  test.each([1, 3])(
    'is used in full and evenly by %i workers with 10,000 partitions',
    async (size) => {
      const reserve = budget();
      const workers = Array.from({ length: size }, () => simulatedWorker({ reserve }));
      for (const [index, lane] of lanes(10_000).entries()) void workers[index % size].deliver(effect, lane, () => true);
      await vi.advanceTimersByTimeAsync(20_000);
      expect(timesOf(...workers).length).toBeGreaterThan(1960);
      expect(busiest(timesOf(...workers), 1000)).toBeLessThanOrEqual(101);
      expect(busiest(timesOf(...workers), 100)).toBeLessThanOrEqual(11);
      for (const { seen } of workers) {
        expect(seen.longestWait).toBeLessThanOrEqual(500);
        expect(seen.deferrals - 10_000 / size).toBeLessThan(20 * 120);
      }
    },
    60_000,
  );

  test('of one call a minute is used without polling', async () => {
    const { seen, deliver } = simulatedWorker();
    const rare = effectWith({ limit: defineLimit('rare', { calls: 1, per: '1m' }) });
    for (const lane of lanes(4)) void deliver(rare, lane, () => true);
    await vi.advanceTimersByTimeAsync(181_000);
    expect(seen.finished.length).toBe(4);
    expect(busiest(timesOf({ seen }), 59_000)).toBe(1);
    expect(seen.deferrals).toBeLessThan(12);
  });

  test('gives up the slots that a stalled process missed', async () => {
    const { seen, deliver } = simulatedWorker();
    for (const lane of lanes(30)) void deliver(effect, lane, () => true);
    await vi.advanceTimersByTimeAsync(50);
    const clock = performance.now.bind(performance);
    const stalled = vi.spyOn(performance, 'now').mockImplementation(() => clock() + 200);
    await vi.advanceTimersByTimeAsync(2000);
    stalled.mockRestore();
    expect(seen.finished.length).toBe(30);
    expect(busiest(timesOf({ seen }), 10)).toBeLessThanOrEqual(4);
  });

  test.each([1, 3, 16])('holds at the provider while %i workers load their code', async (size) => {
    const [reserve, arrivals] = [budget(), []];
    for (let worker = 0; worker < size; worker++) {
      const { deliver } = simulatedWorker({ reserve });
      let loaded;
      const call = () => (loaded ??= sleep(340)).then(() => arrivals.push(performance.now()));
      for (const lane of lanes(960 / size)) void deliver(effect, lane, call);
    }
    await vi.advanceTimersByTimeAsync(4000);
    expect(arrivals.length).toBeGreaterThan(300);
    expect(busiest(arrivals, 1000)).toBeLessThanOrEqual(103);
  });

  test('is used in full within a second when calls are slow', async () => {
    const { seen, deliver } = simulatedWorker();
    for (const lane of lanes(1000)) void deliver(effect, lane, succeedAfter(10_000));
    await vi.advanceTimersByTimeAsync(5000);
    expect(seen.calls.length).toBeGreaterThan(390);
  });

  test('holds when Redis stalls over the starts of calls', async () => {
    let stall;
    const { seen, deliver } = simulatedWorker({ recordStart: () => stall });
    for (const lane of lanes(400)) void deliver(effect, lane, () => true);
    await vi.advanceTimersByTimeAsync(1000);
    stall = sleep(600);
    await vi.advanceTimersByTimeAsync(5000);
    expect(seen.finished.length).toBe(400);
    expect(busiest(timesOf({ seen }), 1000)).toBeLessThanOrEqual(103);
  });

  test('is served by a distant Redis', async () => {
    const { seen, deliver } = simulatedWorker({ reserve: budget(80), recordStart: () => sleep(160) });
    for (const lane of lanes(500)) void deliver(effect, lane, () => true);
    await vi.advanceTimersByTimeAsync(7000);
    expect(seen.finished.length).toBe(500);
  });

  test.each([
    ['fails', () => Promise.reject(new Error('down'))],
    ['hangs', () => new Promise(() => {})],
  ])('defers calls while booking %s', async (_, reserve) => {
    const entry = simulatedWorker({ reserve }).gates.enter(effect, '', 'a');
    await vi.advanceTimersByTimeAsync(500);
    expect((await entry).kind).toBe('deferral');
  });

  test('closing defers the calls that wait for it or for a bound', async () => {
    const { gates } = simulatedWorker({ reserve: () => new Promise(() => {}) });
    const bounded = effectWith({ concurrency: 1 });
    const running = gates.enter(bounded, '', 'a');
    const waiting = [gates.enter(bounded, '', 'b'), gates.enter(effect, '', 'c')];
    gates.close();
    running.leave('failed');
    expect((await Promise.all(waiting)).map((entry) => entry.kind)).toEqual(['deferral', 'deferral']);
    expect(vi.getTimerCount()).toBe(0);
  });
});

test('memory stays flat over a million scopes: healthy, failing and open', () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const { gates, stats } = simulatedWorker();
  const effect = effectWith({ scope: String });
  const heapAfter = (from, to) => {
    for (let scope = from; scope < to; scope++) {
      for (const lane of lanes(scope % 50 === 1 ? 5 : 1)) {
        gates.enter(effect, `merchant-${scope}`, lane).leave(scope % 2 ? 'failed' : 'succeeded');
      }
    }
    collect();
    return process.memoryUsage().heapUsed;
  };
  const early = heapAfter(0, 100_000);
  expect(heapAfter(100_000, 1_000_000) - early).toBeLessThan(4 * 1024 * 1024);
  gates.close();
  expect(stats.effect('call').openBreakers).toBe(0);
}, 120_000);
