import { OncewardError, TerminalError, type Delivery, type Handler } from '@onceward/core';
import { envelopeOf, ownCorrelationId } from '@onceward/store';
import type { Outcome, Pass } from './gates/index.ts';
import type { Boundary } from './interceptor.ts';
import { graver, type Interruption } from './interruption.ts';
import { Place } from './place.ts';
import type { PendingEvent, TryHost } from './runtime.ts';
import { NONE, withItem } from './short-list.ts';
import type { HandlerMode } from './steps/next-step.ts';
import { ReceiptDraft } from './steps/receipt-draft.ts';

/** The lane that a try runs in. */
export interface TryLane {
  readonly name: string;
  /** Kept by the first try that needs it. */
  place: Place | undefined;
  ended(attempt: Try): void;
}

/**
 * One try of one delivery: its clock, its slot, its signal and its open steps.
 * It ends when its handler and all its steps have settled, or one more timeout after its first.
 */
export class Try {
  readonly host: TryHost;
  readonly event: PendingEvent;
  readonly receipt: ReceiptDraft;
  readonly startedAt: number;
  handler: Handler | undefined;
  mode: HandlerMode = 'live';
  interruption: Interruption | undefined;
  ended = false;
  /** Whether it has begun a step that the next try would run again. */
  rebuilding = false;
  readonly #lane: TryLane;
  #passes: Pass[] = NONE;
  #deadline: number;
  #timedOut = false;
  #handlerSettled = false;
  #openSteps = 0;
  #waitingSteps = 0;
  /** The waiting steps that keep its slot. */
  #keepingSteps = 0;
  /** The steps that wait to get it back. */
  #returningSteps = 0;
  #holdsSlot = true;
  /** When its clock stopped for a wait at a gate. */
  #pausedAt: number | undefined;
  #resuming: Promise<void> | undefined;
  /** Wakes the steps that wait for its clock to be restarted. */
  #onRestart: ((restarted: true) => void)[] = NONE;
  #delivery: Delivery | undefined;
  #controller: AbortController | undefined;
  #abortReason: Error | undefined;

  constructor(host: TryHost, lane: TryLane, event: PendingEvent, now: number) {
    this.startedAt = now;
    this.host = host;
    this.#lane = lane;
    this.event = event;
    this.receipt = new ReceiptDraft(host, event);
    this.#deadline = this.startedAt + host.reactor.timeout;
  }

  /** When it next runs out of time. It only ever moves later. */
  get deadline(): number {
    return this.#deadline;
  }

  get lane(): string {
    return this.#lane.name;
  }

  get delivery(): Delivery {
    if (this.#delivery) return this.#delivery;
    const { host, event } = this;
    const place = (this.#lane.place ??= new Place(host.store.name, host.reactor, this.lane));
    return (this.#delivery = place.deliveryOf(event.sequenceNumber, event.numberText));
  }

  get correlationId(): string {
    const { event, host, lane } = this;
    const given = envelopeOf(event.body).correlationId;
    return given || ownCorrelationId(host.store.name, host.reactor.sequence, lane, event.sequenceNumber);
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#abortReason) this.#controller.abort(this.#abortReason);
    return this.#controller.signal;
  }

  /** Marks the try as unable to finish, and returns the error to throw into the handler. */
  interrupt(interruption: Interruption): unknown {
    this.interruption = graver(this.interruption, interruption);
    return interruption.error;
  }

  /** Interrupts the try, using no attempt. */
  defer(delay: number, why: string): unknown {
    return this.interrupt({
      kind: 'deferred',
      delay,
      error: new OncewardError('closed', `This try has stopped: ${why}.`),
    });
  }

  /** Defers the try and aborts its signal. What its running steps still achieve is recorded. */
  abort(why: string): void {
    if (!this.#abortReason) this.#signalAbort(this.defer(0, why) as Error);
  }

  /** Throws if the try may do nothing more. */
  checkOpen(): void {
    if (this.interruption) throw this.interruption.error;
    if (this.ended) throw new OncewardError('closed', 'This try has ended. Await every ctx operation in the handler.');
  }

  /** A call that waited goes on although another was deferred meanwhile, or calls made together might never run. */
  checkMayClaim(): void {
    if (this.interruption?.kind !== 'deferred' || this.#abortReason || this.ended) this.checkOpen();
  }

  /** The last check before work leaves the process. A frozen process learns here that its time has passed. */
  checkMayStart(now: number): void {
    this.watchClock(now);
    if (!this.host.holdsLease(now)) this.abort('its worker has lost the shard');
    if (this.#abortReason) throw this.#abortReason;
  }

  /** Counts a step as open until its promise settles. */
  track<Value>(step: Promise<Value>): Promise<Value> {
    this.stepOpened();
    step.then(
      () => this.stepSettled(),
      (error: unknown) => this.stepFailed(error),
    );
    return step;
  }

  /** Counts a step as open until it has settled or failed. */
  stepOpened(): void {
    this.#openSteps++;
    this.#resumeClock();
  }

  /** Any failure of a step but a terminal error interrupts the try. */
  stepFailed(error: unknown): void {
    if (!(error instanceof TerminalError)) this.interruption ??= { kind: 'failed', error };
    this.stepSettled();
  }

  stepSettled(): void {
    if (--this.#openSteps > 0) this.#pauseIfIdle();
    else if (this.#handlerSettled) this.#end();
    else this.#resumeClock();
  }

  handlerSettled(): void {
    this.#handlerSettled = true;
    if (this.#openSteps === 0) this.#end();
  }

  /** Waits at a gate. While all its open steps do, the try's clock stands still, and it holds no slot unless one keeps it. */
  async waitAtGate<Value>(gate: Promise<Value>, keepsSlot: boolean): Promise<Value> {
    this.#waitingSteps++;
    if (keepsSlot) this.#keepingSteps++;
    queueMicrotask(() => this.#pauseIfIdle());
    try {
      return await gate;
    } finally {
      this.#waitingSteps--;
      if (keepsSlot) this.#keepingSteps--;
    }
  }

  /** Gives it a whole timeout again, unless a step is running: that has to end within its own. */
  restartClock(): boolean {
    if (this.#pausedAt === undefined) return false;
    this.#deadline = this.#pausedAt + this.host.reactor.timeout;
    for (const wake of this.#onRestart) wake(true);
    this.#onRestart = NONE;
    return true;
  }

  /** Resolves when another step restarts the clock. */
  nextRestart(): Promise<true> {
    return new Promise((wake) => (this.#onRestart = withItem(this.#onRestart, wake)));
  }

  get holdsSlot(): boolean {
    return this.#holdsSlot;
  }

  /** Ends a wait. Returns a promise of a slot if the try has given its own up. */
  regainSlot(): Promise<void> | undefined {
    if (this.#holdsSlot) return void this.#resumeClock();
    this.#returningSteps++;
    this.#pauseIfIdle();
    return (this.#resuming ??= new Promise<void>((resolve) => {
      const start = (): boolean => {
        this.#holdsSlot = true;
        this.#returningSteps = 0;
        this.#resumeClock();
        resolve();
        return !this.ended;
      };
      this.host.runtime.slots.reclaim({ share: this.host.share, start });
    }).then(() => (this.#resuming = undefined)));
  }

  holdPass(pass: Pass): void {
    this.#passes = withItem(this.#passes, pass);
  }

  /** Leaves a gate unless a timeout already has. Returns whether a failure is excused. */
  leavePass(pass: Pass, outcome: Outcome): boolean {
    const index = this.#passes.indexOf(pass);
    if (index < 0) return false;
    this.#passes = this.#passes.length === 1 ? NONE : this.#passes.toSpliced(index, 1);
    return pass.leave(outcome);
  }

  /** Times the try out, or ends it, if its time has come. */
  watchClock(now: number): void {
    if (now < this.#deadline || this.#pausedAt !== undefined) return;
    if (this.#timedOut) return this.#end();
    const { timeout } = this.host.reactor;
    this.#timedOut = true;
    this.#deadline = now + timeout;
    const excuses = this.#passes.splice(0).map((pass) => pass.leave(this.#abortReason ? 'unused' : 'failed'));
    if (this.#abortReason) return;
    const error = new OncewardError('timeout', `The try timed out after ${timeout} ms.`);
    this.interrupt({ kind: 'failed', error, excused: excuses.length > 0 && excuses.every(Boolean) });
    this.#signalAbort(error);
  }

  get aborted(): boolean {
    return this.#abortReason !== undefined;
  }

  /** Tells the test kit, if there is one, that the try is between two durable facts. */
  boundary(kind: string, id: string, at: Boundary['at']): void | Promise<void> {
    const step = `${kind} ${id.slice(1)}`.trimEnd();
    return this.host.runtime.interceptor?.boundary?.({ deliveryId: this.delivery.id, step, at });
  }

  #pauseIfIdle(): void {
    const idleSteps = this.#waitingSteps + this.#returningSteps;
    if (this.ended || idleSteps === 0 || idleSteps < this.#openSteps) return;
    this.#pausedAt ??= performance.now();
    if (this.#keepingSteps === 0) this.#releaseSlot();
  }

  #resumeClock(): void {
    if (this.#pausedAt === undefined) return;
    this.#deadline += performance.now() - this.#pausedAt;
    this.#pausedAt = undefined;
  }

  #releaseSlot(): void {
    if (!this.#holdsSlot) return;
    this.#holdsSlot = false;
    this.host.runtime.slots.release(this.host.share);
  }

  #signalAbort(reason: Error): void {
    this.#abortReason = reason;
    this.#controller?.abort(reason);
  }

  #end(): void {
    if (this.ended) return;
    this.ended = true;
    if (this.rebuilding) this.host.runtime.lingering.leave(this);
    this.#lane.ended(this);
    this.#releaseSlot();
  }
}
