import {
  businessKey,
  checkText,
  decodeJson,
  describe,
  encodeJson,
  idempotencyKey,
  InvalidInputError,
  LIMITS,
  messageOf,
  NotPerformedError,
  refusalOf,
  snapshotOf,
  TerminalError,
  type Effect,
  type Encoded,
} from '@onceward/core';
import { STEP_KINDS, type Doubt, type SettledRecord, type StepRecord, type UnknownRecord } from '@onceward/store';
import type { Pass } from '../gates/index.ts';
import { doubtError } from '../interruption.ts';
import type { Try } from '../try.ts';
import { Claim, Settlement } from './call-records.ts';
import { nextStep, wantedSince, type NextStep } from './next-step.ts';
import { diverge, outcomeOf, stepId } from './recorded.ts';

/** One `ctx.call` as its receipt sees it: what it has to do, and what is written for each thing that can happen. */
export class CallStep {
  readonly effect: Effect<unknown>;
  readonly input: unknown;
  readonly id: string;
  /** What the receipt said before this try's claim. */
  earlier: StepRecord | undefined;
  readonly #try: Try;
  readonly #encoded: Encoded;
  readonly #businessKey: string = '';

  constructor(attempt: Try, effect: Effect<unknown>, input: unknown, label: string | undefined) {
    this.#try = attempt;
    this.effect = effect;
    this.id = stepId(STEP_KINDS.call, effect.name, label);
    this.earlier = attempt.receipt.open(this.id);
    this.#encoded = encodeJson(input, `The input of ${effect.name}`, LIMITS.stepBytes);
    // The effect runs later, and the handler may have reused the object by then.
    this.input = snapshotOf(input);
    if (effect.key) {
      const { eventStore, namespace } = attempt.delivery;
      const key = checkText(effect.key(input), `The key of ${effect.name}`);
      this.#businessKey = businessKey(eventStore, namespace, effect.name, key);
    }
  }

  get key(): string {
    return this.#businessKey || idempotencyKey(this.#try.delivery.id, this.id.slice(1));
  }

  next(): NextStep {
    const { host, mode } = this.#try;
    return nextStep({
      record: this.earlier,
      effect: this.effect,
      mode,
      fingerprint: this.#encoded.fingerprint,
      key: this.#businessKey,
      now: this.earlier ? host.now() : 0,
      timeout: host.reactor.timeout,
    });
  }

  /** Time has passed since the decision to run, and with it perhaps the provider's window. */
  checkDecision(): void {
    if (this.earlier?.state === 'unknown' && this.next() !== 'run') throw this.#try.defer(0, 'it has to decide again');
  }

  scope(): string {
    let scope: unknown;
    try {
      scope = this.effect.scope ? this.effect.scope(this.input) : '';
    } catch (error) {
      // Nothing is recorded, so not even a terminal error may be caught.
      throw this.#try.interrupt({ kind: 'failed', error });
    }
    if (typeof scope === 'string') return scope;
    throw new InvalidInputError(`The scope of ${this.effect.name} must be a string. Got ${describe(scope)}.`);
  }

  async withoutRunning(next: Exclude<NextStep, 'run'>): Promise<unknown> {
    if (next === 'recorded') return outcomeOf(this.earlier as SettledRecord);
    if (next === 'diverge') throw diverge(this.#try, this.id);
    const outcome = next === 'give-up' ? this.gaveUp() : await this.#reconcile(this.earlier as UnknownRecord, next);
    this.settle(outcome);
    await this.#try.host.recorded(false);
    return outcomeOf(outcome);
  }

  /** Asks the provider about the try as it was made, and holds the step unless the provider has its result. */
  async #reconcile(record: UnknownRecord, doubt: Doubt): Promise<SettledRecord> {
    const attempt = this.#try;
    const { reconcile } = this.effect;
    if (!reconcile) throw this.#hold(doubt);
    const { delivery, signal } = attempt;
    const key = record.key || idempotencyKey(delivery.id, record.id.slice(1));
    const input = record.fingerprint === this.#encoded.fingerprint ? this.input : decodeJson(record.input);
    const ask = (): unknown => reconcile(input, { key, signal, delivery, startedAt: new Date(record.startedAt) });
    const { interceptor } = attempt.host.runtime;
    let found: unknown;
    try {
      found = await (interceptor?.reconcile ? interceptor.reconcile(this.effect, ask) : ask());
    } catch (error) {
      // Not even a terminal error may be caught here: it is the look-up that failed, not the step.
      const failure = new Error(`reconcile of ${this.effect.name} failed: ${messageOf(error)}`);
      throw attempt.interrupt({ kind: 'failed', error: failure });
    }
    if (typeof found !== 'object' || found === null || !('result' in found)) throw this.#hold(doubt);
    return { ...this.completed(found.result), fingerprint: record.fingerprint, key: record.key };
  }

  /** Defers the try at a gate, and returns the error to throw. */
  deferred(delay: number): unknown {
    const attempt = this.#try;
    // Another try would only diverge again.
    if (attempt.interruption?.kind === 'diverged') return attempt.interruption.error;
    return attempt.defer(Math.max(0, Math.min(delay, this.beginWait())), `${this.effect.name} has to wait`);
  }

  /** Starts the time to giving up, unless that runs already, and returns what is left of it. */
  beginWait(): number {
    const { receipt, host, ended } = this.#try;
    if (this.effect.giveUpAfter !== undefined && wantedSince(this.earlier) === undefined && !ended) {
      receipt.write((this.earlier = { id: this.id, state: 'not-performed', since: host.now() }));
    }
    return this.#timeToGiveUp();
  }

  #timeToGiveUp(): number {
    const now = this.#try.host.now();
    return (wantedSince(this.#try.receipt.find(this.id)) ?? now) + (this.effect.giveUpAfter ?? Infinity) - now;
  }

  /** Writes the step's start. */
  claim(): void {
    this.#try.receipt.write(this.#claimRecord());
  }

  #claimRecord(): UnknownRecord {
    const record = this.earlier;
    if (record?.state === 'unknown' && record.policy === 'deduplicated') return record;
    const keepsStart = record?.state === 'unknown' || this.effect.giveUpAfter !== undefined;
    const startedAt = (keepsStart ? wantedSince(record) : undefined) ?? this.#try.host.now();
    return new Claim(this.id, this.effect, startedAt, this.#businessKey, this.#encoded);
  }

  /** This try did nothing. An earlier unknown outcome stays unknown. */
  withdrawClaim(): void {
    const { receipt, host, ended } = this.#try;
    if (!ended) receipt.write(this.earlier ?? { id: this.id, state: 'not-performed', since: host.now() });
  }

  #hold(doubt: Doubt, detail?: unknown): unknown {
    const attempt = this.#try;
    if (!attempt.ended) attempt.receipt.write({ ...(attempt.receipt.find(this.id) as UnknownRecord), doubt });
    return attempt.interrupt({
      kind: 'failed',
      error: detail ?? doubtError(this.id.slice(1), doubt),
      excused: !detail,
    });
  }

  #settled(state: SettledRecord['state'], value: string): SettledRecord {
    return new Settlement(this.id, state, this.#encoded.fingerprint, value, this.#businessKey);
  }

  gaveUp(): SettledRecord {
    const { name, giveUpAfter } = this.effect;
    const error = new TerminalError(`Gave up on ${name} after ${giveUpAfter} ms.`, { code: 'gave-up' });
    return this.#settled('refused', refusalOf(error));
  }

  completed(result: unknown): SettledRecord {
    try {
      return this.#settled(
        'completed',
        encodeJson(result, `The result of ${this.effect.name}`, LIMITS.stepBytes, false).text,
      );
    } catch (error) {
      const repeatable = this.effect.policy === 'harmless' || this.effect.policy === 'transactional';
      throw repeatable ? this.#try.interrupt({ kind: 'failed', error }) : this.#hold('result-not-recordable', error);
    }
  }

  /** Returns the refusal to record, or throws what fails the try. */
  afterThrow(error: unknown, pass: Pass): SettledRecord {
    const attempt = this.#try;
    const { policy, name, reconcile } = this.effect;
    const { calls } = attempt.host.runtime.stats.effect(name);
    if (error instanceof TerminalError) {
      attempt.leavePass(pass, 'succeeded');
      calls.refused++;
      if (error.thisTryOnly && policy === 'deduplicated' && this.earlier?.state === 'unknown') {
        if (!reconcile || attempt.ended) throw this.#hold('refused-later', error);
        attempt.receipt.write({ ...this.earlier, doubt: 'refused-later' });
        throw attempt.defer(0, 'it has to ask the provider');
      }
      return this.#settled('refused', refusalOf(error));
    }
    const notPerformed = error instanceof NotPerformedError;
    calls[notPerformed ? 'notPerformed' : 'unknown']++;
    if (notPerformed) this.withdrawClaim();
    const excused = attempt.leavePass(pass, attempt.aborted ? 'unused' : 'failed');
    // After an abort, the error is only its echo.
    if (attempt.aborted) throw error;
    const asksNext = !notPerformed && policy === 'never' && reconcile !== undefined;
    throw attempt.interrupt({ kind: 'failed', error, excused: excused || asksNext, latest: this.#timeToGiveUp() });
  }

  settle(outcome: SettledRecord): void {
    const attempt = this.#try;
    if (attempt.ended) attempt.receipt.writeLate(attempt.lane, outcome);
    else attempt.receipt.write(outcome);
  }
}
