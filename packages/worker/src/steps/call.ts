import { AsyncResource } from 'node:async_hooks';
import {
  checkOptions,
  describe,
  InvalidInputError,
  type Delivery,
  type Effect,
  type TransactionalContext,
} from '@onceward/core';
import type { SettledRecord, Waiter } from '@onceward/store';
import type { Deferral, Entry, Pass } from '../gates/index.ts';
import type { Boundary } from '../interceptor.ts';
import type { Try } from '../try.ts';
import { CallStep } from './call-step.ts';
import { waitForPass } from './gate-wait.ts';
import { rebuilds } from './next-step.ts';
import { outcomeOf } from './recorded.ts';

class RunContext implements TransactionalContext {
  // The signal is made on demand, and as an own property it survives `{ ...context }`.
  static readonly #SIGNAL: PropertyDescriptor = {
    enumerable: true,
    get(this: RunContext): AbortSignal {
      return this.#try.signal;
    },
  };

  readonly key: string;
  readonly delivery: Delivery;
  declare readonly signal: AbortSignal;
  readonly #try: Try;

  constructor(attempt: Try, key: string) {
    this.key = key;
    this.delivery = attempt.delivery;
    this.#try = attempt;
    Object.defineProperty(this, 'signal', RunContext.#SIGNAL);
  }

  get correlationId(): string {
    return this.#try.correlationId;
  }

  get timeout(): number {
    return this.#try.host.reactor.timeout;
  }
}

type Stage<Value> = (this: Run, value: Value) => void;

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as Partial<PromiseLike<unknown>> | undefined)?.then === 'function';
}

/**
 * One run of an effect: pass the gates, record the start, run, record the outcome, answer the handler.
 * Each stage starts the next. As one async function this made a sixth of a delivery's garbage, and garbage sets a
 * worker's pace. Being an async resource keeps the handler's context, such as its trace, for the effect.
 */
class Run extends AsyncResource implements Waiter {
  readonly answer: Promise<unknown>;
  readonly #try: Try;
  readonly #step: CallStep;
  /** Whether a deferral would cost its try steps that it has run. */
  readonly #lingers: boolean;
  #resolve!: (result: unknown) => void;
  #reject!: (error: unknown) => void;
  /** How far it has come, and so what a failure has to undo. */
  #reached: 'gates' | 'pass' | 'claim' | 'effect' = 'gates';
  #pass!: Pass;
  #startedAt = 0;
  #context: RunContext | undefined;
  #outcome: SettledRecord | undefined;

  constructor(attempt: Try, step: CallStep, lingers: boolean) {
    super('onceward.call');
    this.#try = attempt;
    this.#step = step;
    this.#lingers = lingers;
    this.answer = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
    attempt.stepOpened();
    this.#cross('before-claim', this.#enter);
  }

  /** Hashes the key while Redis records the start. */
  sent(): void {
    try {
      this.#runContext();
    } catch {
      // It is made again before the run, where an error fails only this try.
    }
  }

  /** Redis has the start, or later the outcome. */
  recorded(): void {
    if (this.#outcome) this.#cross('after-record', this.#answer);
    else this.runInAsyncScope(this.#cross, this, 'before-run', this.#run);
  }

  fail(error: unknown): void {
    this.#undo();
    // The try fails whether or not its handler looks.
    this.answer.catch(() => {});
    this.#reject(error);
    this.#try.stepFailed(error);
  }

  #undo(): void {
    if (this.#reached === 'pass' || this.#reached === 'claim') this.#try.leavePass(this.#pass, 'unused');
    if (this.#reached === 'claim') this.#step.withdrawClaim();
    this.#reached = 'gates';
  }

  #runContext(): RunContext {
    return (this.#context ??= new RunContext(this.#try, this.#step.key));
  }

  #askGates(): Entry {
    return this.#try.host.runtime.gates.enter(this.#step.effect, this.#step.scope(), this.#try.lane);
  }

  #enter(): void {
    const attempt = this.#try;
    const entry = this.#askGates();
    const waits = entry instanceof Promise || (entry.kind === 'pass' ? !attempt.holdsSlot : this.#lingers);
    if (!waits) return this.#claim(entry);
    const enterAgain = this.#lingers ? this.#askGates.bind(this) : undefined;
    this.#after(waitForPass(attempt, this.#step, entry, enterAgain), this.#claim);
  }

  #giveUp(): void {
    this.#try.checkOpen();
    this.#outcome = this.#step.gaveUp();
    this.#record();
  }

  #claim(pass: Pass | Deferral | 'give-up'): void {
    const attempt = this.#try;
    if (pass === 'give-up') return this.#giveUp();
    if (pass.kind === 'deferral') throw this.#step.deferred(pass.delay);
    attempt.holdPass((this.#pass = pass));
    this.#reached = 'pass';
    attempt.checkMayClaim();
    this.#step.claim();
    this.#reached = 'claim';
    attempt.host.whenRecorded(true, this);
  }

  #run(): void {
    const attempt = this.#try;
    const { effect, input } = this.#step;
    const { interceptor } = attempt.host.runtime;
    attempt.checkMayStart((this.#startedAt = performance.now()));
    this.#step.checkDecision();
    if (!this.#pass.start(this.#startedAt)) {
      this.#undo();
      return this.#enter();
    }
    this.#reached = 'effect';
    let result: unknown;
    try {
      const context = this.#runContext();
      result = interceptor ? interceptor.run(effect, input, context) : effect.run(input, context);
      if (isThenable(result)) return this.#after(result, this.#returned, this.#threw);
    } catch (error) {
      return this.#threw(error);
    }
    this.#returned(result);
  }

  #returned(result: unknown): void {
    const counts = this.#try.host.runtime.stats.effect(this.#step.effect.name);
    counts.latency.observe(performance.now() - this.#startedAt);
    counts.calls.completed++;
    this.#try.leavePass(this.#pass, 'succeeded');
    this.#outcome = this.#step.completed(result);
    this.#cross('after-run', this.#record);
  }

  #threw(error: unknown): void {
    this.#try.host.runtime.stats.effect(this.#step.effect.name).latency.observe(performance.now() - this.#startedAt);
    this.#outcome = this.#step.afterThrow(error, this.#pass);
    this.#cross('after-run', this.#record);
  }

  #record(): void {
    this.#step.settle(this.#outcome!);
    this.#try.host.whenRecorded(false, this);
  }

  #answer(): void {
    this.#resolve(outcomeOf(this.#outcome!));
    this.#try.stepSettled();
  }

  /** Goes on to a stage across a point at which the test kit may crash the worker. */
  #cross(point: Boundary['at'], stage: Stage<void>): void {
    if (this.#try.host.runtime.interceptor) this.#after(this.#atBoundary(point), stage);
    else this.#attempt(stage, undefined);
  }

  async #atBoundary(point: Boundary['at']): Promise<void> {
    await this.#try.boundary('call', this.#step.id, point);
  }

  #after<Value>(pending: PromiseLike<Value>, stage: Stage<Value>, onError: Stage<unknown> = this.fail): void {
    Promise.resolve(pending).then(
      (value) => this.#attempt(stage, value),
      (error: unknown) => this.#attempt(onError, error),
    );
  }

  #attempt<Value>(stage: Stage<Value>, value: Value): void {
    try {
      stage.call(this, value);
    } catch (error) {
      this.fail(error);
    }
  }
}

/** Runs an effect under a receipt. */
export function call(
  attempt: Try,
  effect: Effect,
  input: unknown,
  options: { step?: string } | undefined,
): Promise<unknown> {
  if (!attempt.handler!.effects?.includes(effect)) {
    const name = effect?.kind === 'effect' ? effect.name : describe(effect);
    throw new InvalidInputError(`Effect ${name} is not declared. Add it to the effects of this handler.`);
  }
  if (options !== undefined) checkOptions(options, 'ctx.call', ['step']);
  const step = new CallStep(attempt, effect as Effect<unknown>, input, options?.step);
  const next = step.next();
  const { rebuilding } = attempt;
  attempt.rebuilding ||= rebuilds(attempt.mode, effect);
  if (next === 'run') return new Run(attempt, step, rebuilding).answer;
  if (next === 'recorded') attempt.host.stats.duplicatesSuppressed++;
  if (next === 'recorded' && step.earlier?.state === 'completed') return Promise.resolve(outcomeOf(step.earlier));
  return attempt.track(step.withoutRunning(next));
}
