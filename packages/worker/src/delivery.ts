import {
  applySchema,
  decodeJson,
  loggable,
  messageOf,
  OncewardError,
  type Handler,
  type Reactor,
} from '@onceward/core';
import { inConsumerSpan, isTracing } from '@onceward/monitor';
import {
  decodeStep,
  envelopeOf,
  hasMark,
  isInDoubt,
  isUnaccounted,
  jsonOf,
  markRecord,
  MARKS,
  replayOnly,
  type UnknownRecord,
} from '@onceward/store';
import { Context } from './context.ts';
import { doubtError, FINISHED, judge, type Verdict } from './interruption.ts';
import { clearWatch, recordWatch } from './poison.ts';
import type { PendingEvent } from './runtime.ts';
import type { Try } from './try.ts';

/** The type that a reactor registers to receive every event. */
export const ANY_TYPE = '*';

/** What an event needs from this worker: a handler, nothing, or a worker with newer code. */
export type Route = Handler | 'pass' | 'unknown-type';

const RETRY_UNKNOWN_TYPE = 1000;

/** Chooses the handler of an event. Live, retried, taken-over and replayed events all come through here. */
export function routeOf(reactor: Reactor, registered: ReadonlySet<string>, event: PendingEvent): Route {
  const type = registered.has(ANY_TYPE) ? ANY_TYPE : event.type;
  if (!registered.has(type) && !(event.replay && registered.has(replayOnly(type)))) return 'pass';
  const live = reactor.handlers.get(type);
  if (!event.replay) return live ?? 'unknown-type';
  const onReplay = reactor.replayHandlers.get(type);
  if (!live && !onReplay) return 'unknown-type';
  if (reactor.onceOnly) return 'pass';
  return onReplay ?? (live!.onceOnly ? 'pass' : live!);
}

/** Whether an operator has skipped or redacted an event. It then finishes whatever its receipt says. */
export function isWithdrawn({ redacted, steps }: PendingEvent): boolean {
  if (redacted) return true;
  return steps?.some((step) => step.startsWith(MARKS.skipped) && hasMark([decodeStep(step)], MARKS.skipped)) ?? false;
}

function invoke(attempt: Try, handler: Handler, data: unknown): unknown {
  const ctx = new Context(attempt);
  if (!isTracing()) return handler.handle(data, ctx);
  const name = `${attempt.host.reactor.name} ${attempt.event.type}`;
  return inConsumerSpan(envelopeOf(attempt.event.body).trace, name, attempt.delivery.id, () =>
    handler.handle(data, ctx),
  );
}

function handle(attempt: Try, handler: Handler): unknown {
  const data = applySchema(handler.event, decodeJson(jsonOf(attempt.event.body)));
  if (!(data instanceof Promise)) return invoke(attempt, handler, data);
  return data.then((checked) => {
    attempt.checkOpen();
    return invoke(attempt, handler, checked);
  });
}

function run(attempt: Try, handler: Handler, watched: boolean): Promise<unknown> {
  try {
    return watched
      ? recordWatch(attempt).then(() => handle(attempt, handler))
      : Promise.resolve(handle(attempt, handler));
  } catch (error) {
    return Promise.reject(error);
  }
}

/** Runs a try to its end. `watched` says that the event may be what killed the last owner. */
export function deliver(attempt: Try, route: Route, watched: boolean): void {
  const { event, host } = attempt;
  if (route === 'unknown-type') {
    const error = new OncewardError(
      'conflict',
      `This worker has no handler for ${event.type}. Waiting for one that has.`,
    );
    attempt.interrupt({ kind: 'failed', error, excused: true, latest: RETRY_UNKNOWN_TYPE });
  }
  if (typeof route === 'string') return attempt.handlerSettled();
  attempt.handler = route;
  if (event.replay) attempt.mode = host.reactor.replayHandlers.has(event.type) ? 'replay-handler' : 'replay';
  let running = run(attempt, route, watched);
  if (host.runtime.interceptor) running = running.then(() => attempt.boundary('handler', '', 'after-run'));
  running.then(
    () => attempt.handlerSettled(),
    (error: unknown) => {
      attempt.interruption ??= { kind: 'failed', error };
      attempt.handlerSettled();
    },
  );
}

// A step that can still ask its provider is not in doubt until it has asked, or has no tries left to ask in.
function stepsInDoubt(attempt: Try, verdict: Verdict): UnknownRecord[] {
  const { steps } = attempt.receipt;
  if (verdict.kind === 'finished' || verdict.kind === 'diverged') return steps.filter(isUnaccounted);
  const triesAgain = verdict.kind === 'deferred' || verdict.state === 'retrying';
  const canAsk = ({ id, doubt }: UnknownRecord): boolean =>
    (doubt === undefined || verdict.kind === 'deferred') &&
    (attempt.handler?.effects?.some(({ name, reconcile }) => reconcile && name === id.slice(1).split(':')[0]) ?? true);
  return steps.filter(isInDoubt).filter((step) => !(triesAgain && canAsk(step)));
}

function holdInDoubt(attempt: Try, doubted: UnknownRecord[], verdict: Verdict): Verdict {
  const reached = verdict.kind === 'failed' || verdict.kind === 'deferred';
  const held = doubted.map(
    (step) => ({ ...step, doubt: step.doubt ?? (reached ? 'never-repeats' : 'not-reached') }) as const,
  );
  for (const step of held) attempt.receipt.write(step);
  const { message } = doubtError(held[0]!.id.slice(1), held[0]!.doubt);
  const cause = verdict.kind === 'failed' ? verdict.error : attempt.event.failure?.error;
  const error = cause === undefined || cause.includes(message) ? (cause ?? message) : `${message} Last error: ${cause}`;
  const attempts = verdict.kind === 'failed' ? verdict.attempts : (attempt.event.failure?.attempts ?? 0);
  return { kind: 'failed', state: 'in-doubt', attempts, delay: 0, error };
}

function updateMarks({ receipt, event }: Try, verdict: Verdict): void {
  clearWatch(receipt);
  if (!event.replay) return;
  const diverged = hasMark(receipt.steps, MARKS.diverged);
  if (verdict.kind === 'diverged' && !diverged) receipt.write(markRecord(MARKS.diverged));
  if (verdict.kind === 'finished' && diverged) receipt.write({ id: MARKS.diverged, state: 'not-performed', since: 0 });
}

// A step that the delivery leaves behind is no longer wanted. A later replay would otherwise give up on it at once.
function endWaits({ receipt }: Try): void {
  for (const step of receipt.steps)
    if (step.state === 'not-performed' && step.since) receipt.write({ ...step, since: 0 });
}

function report(attempt: Try, verdict: Verdict): void {
  const { runtime, stats } = attempt.host;
  stats.tries[verdict.kind]++;
  if (verdict.kind === 'diverged') {
    runtime.logger.warn(
      { deliveryId: attempt.delivery.id, reason: messageOf(attempt.interruption?.error) },
      'replay diverged',
    );
  } else if (verdict.kind === 'failed') {
    const { state, attempts } = verdict;
    const fields = { deliveryId: attempt.delivery.id, state, attempts, error: loggable(attempt.interruption?.error) };
    runtime.logger[state === 'retrying' ? 'warn' : 'error'](fields, 'delivery failed');
  }
}

/** Decides what becomes of a delivery whose try has ended, and brings its receipt up to date. */
export function conclude(attempt: Try): Verdict {
  const { interruption, event, host, receipt } = attempt;
  if (receipt.redacted) return FINISHED;
  let verdict = interruption
    ? judge(interruption, event.failure?.attempts ?? 0, host.reactor.retry, Math.random())
    : FINISHED;
  if (receipt.steps.some(isUnaccounted)) {
    const doubted = stepsInDoubt(attempt, verdict);
    if (doubted.length > 0) verdict = holdInDoubt(attempt, doubted, verdict);
  }
  updateMarks(attempt, verdict);
  if (verdict.kind === 'finished' || verdict.kind === 'diverged') endWaits(attempt);
  report(attempt, verdict);
  return verdict;
}
