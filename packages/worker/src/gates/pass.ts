import type { Pacer } from './pacer.ts';
import type { Deferral } from './waiting.ts';

/** How a call ended. A refusal is an answer, so it counts as `succeeded`; an `unused` pass ran nothing. */
export type Outcome = 'succeeded' | 'failed' | 'unused';

/** Leave to start a call now. */
export interface Pass {
  readonly kind: 'pass';
  /** A call under a limit must not start long after its slot. */
  isGood(now: number): boolean;
  /** Says that the call starts now, unless the answer is that the pass is no longer good. */
  start(now: number): boolean;
  /**
   * Must be called exactly once, and the pass dropped: it is reused for another call.
   * Returns whether the failure is excused, and so uses no attempt.
   */
  leave(outcome: Outcome): boolean;
}

/** What gates answer to a call, at once or after a wait. */
export type Entry = Pass | Deferral | Promise<Pass | Deferral>;

/** A pass with what its gates need to know when the call ends. Reusing it keeps the healthy path free of allocation. */
export class ReusablePass implements Pass {
  readonly kind = 'pass';
  scope = '';
  lane = '';
  /** The tick at which the call started; 0 while the pass is not in use. */
  started = 0;
  probe = false;
  #pacedAt = 0;
  #goodUntil = 0;
  #goesAlone = false;
  readonly #pacer: Pacer | undefined;
  readonly #settle: (pass: ReusablePass, outcome: Outcome) => boolean;

  constructor(pacer: Pacer | undefined, settle: (pass: ReusablePass, outcome: Outcome) => boolean) {
    this.#pacer = pacer;
    this.#settle = settle;
  }

  issue(scope: string, lane: string, tick: number, probe: boolean): void {
    this.scope = scope;
    this.lane = lane;
    this.started = tick;
    this.probe = probe;
    if (this.#pacer) this.#goodUntil = (this.#pacedAt = performance.now()) + this.#pacer.allowance;
  }

  isGood(now: number): boolean {
    return !this.#pacer || (now <= this.#goodUntil && !this.#pacer.isHeld(now));
  }

  start(now: number): boolean {
    if (!this.#pacer) return true;
    this.#pacer.noteDelay(now - this.#pacedAt);
    if (!this.isGood(now)) return false;
    this.#goesAlone = this.#pacer.callStarts(now);
    return true;
  }

  leave(outcome: Outcome): boolean {
    if (this.started === 0) throw new Error('A pass was left twice.');
    if (this.#goesAlone) this.#pacer!.firstCallEnded();
    this.#goesAlone = false;
    const excused = this.#settle(this, outcome);
    this.started = 0;
    return excused;
  }
}
