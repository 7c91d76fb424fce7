import type { Pacer } from './pacer.ts';

/** How a call ended. A refusal is an answer, so it counts as `succeeded`; an `unused` pass ran nothing. */
export type Outcome = 'succeeded' | 'failed' | 'unused';

/** Leave to start a call now. */
export interface Pass {
  readonly kind: 'pass';
  /** A call under a limit has missed its slot after this time. */
  readonly goodUntil: number;
  /** Asks just before the run whether the pass is still good. */
  start(now: number): boolean;
  /**
   * Must be called exactly once, and the pass dropped: it is reused for another call.
   * Returns whether the failure is excused, and so uses no attempt.
   */
  leave(outcome: Outcome): boolean;
}

/** A pass with what its gates need to know when the call ends. Reusing it keeps the healthy path free of allocation. */
export class ReusablePass implements Pass {
  readonly kind = 'pass';
  scope = '';
  lane = '';
  /** The tick at which the call started; 0 while the pass is not in use. */
  started = 0;
  probe = false;
  goodUntil = Infinity;
  #pacedAt = 0;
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
    if (this.#pacer) this.goodUntil = (this.#pacedAt = performance.now()) + this.#pacer.allowance;
  }

  start(now: number): boolean {
    this.#pacer?.noteDelay(now - this.#pacedAt);
    return now <= this.goodUntil;
  }

  leave(outcome: Outcome): boolean {
    if (this.started === 0) throw new Error('A pass was left twice.');
    this.#pacer?.callEnded(outcome);
    const excused = this.#settle(this, outcome);
    this.started = 0;
    return excused;
  }
}
