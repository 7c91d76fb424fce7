import { checkType, InvalidInputError, messageOf, type App } from '@onceward/core';
import type { RedisTarget } from '@onceward/store';
import { describePoint, idOf, numbering, type CrashPoint } from './crash-point.ts';
import { openTest, redisFor, type TestApp, type TestAppOptions } from './test-app.ts';

/** Sets up fakes, appends, waits and asserts. `point` is where this run crashes; the first run has none. */
export type Scenario = (test: TestApp, point: CrashPoint | undefined) => unknown;

/** What `everyCrash` tried. */
export interface CrashReport {
  /** The scenario passed after a crash at each of these. */
  points: CrashPoint[];
  /** Points of the first run that their own run did not come to, as happens when a scenario varies. */
  unreached: CrashPoint[];
}

/** A scenario that passes without a crash failed after one. Its own error is the `cause`. */
export class CrashError extends Error {
  override name = 'CrashError';
  readonly point: CrashPoint;

  constructor(point: CrashPoint, cause: unknown) {
    super(`The scenario fails after a crash at ${describePoint(point)}: ${messageOf(cause)}`, { cause });
    this.point = point;
  }
}

/** Runs the scenario on a fresh store. Returns the points that it passed, and the one at which it crashed. */
async function runOnce(
  app: App,
  scenario: Scenario,
  options: TestAppOptions & { redis: RedisTarget },
  target: CrashPoint | undefined,
): Promise<{ passed: CrashPoint[]; crashed: CrashPoint | undefined }> {
  const passed: CrashPoint[] = [];
  const numbered = numbering();
  let crashed: CrashPoint | undefined;
  let failed = false;
  const test = await openTest(app, options, options.redis, {
    crashesAt(boundary) {
      const point = numbered(boundary);
      passed.push(point);
      if (!target || idOf(point) !== idOf(target)) return false;
      crashed = point;
      return true;
    },
    // This run's crash may keep the scenario's own from happening, and a scenario's own error says more.
    excusesMissedCrashes: () => target !== undefined || failed,
  });
  try {
    try {
      await scenario(test, target);
    } catch (error) {
      failed = true;
      throw error;
    } finally {
      // If this rejects, it has the reason why the scenario failed.
      await test.close();
    }
  } catch (error) {
    throw crashed ? new CrashError(crashed, error) : error;
  }
  return { passed, crashed };
}

/** Runs a scenario once without a crash, then once for each step boundary that it passed, crashing there. */
export async function everyCrash(app: App, scenario: Scenario, options: TestAppOptions = {}): Promise<CrashReport> {
  checkType(scenario, 'The scenario', 'function', true);
  const redis = await redisFor(app, options);
  const run = (target?: CrashPoint): ReturnType<typeof runOnce> =>
    runOnce(app, scenario, { ...options, redis: redis.target }, target);
  try {
    const { passed } = await run();
    if (passed.length === 0) {
      throw new InvalidInputError(
        'The scenario ended before any handler ran, so there is nowhere to crash. Append an event, then await advance(0).',
      );
    }
    const report: CrashReport = { points: [], unreached: [] };
    for (const point of passed) {
      const { crashed } = await run(point);
      (crashed ? report.points : report.unreached).push(crashed ?? point);
    }
    return report;
  } finally {
    await redis.stop();
  }
}
