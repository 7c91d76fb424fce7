import type { EffectStats } from '@onceward/monitor';
import { Bound } from './bound.ts';
import { Breakers } from './breakers.ts';
import type { Pacer } from './pacer.ts';
import { ReusablePass, type Entry, type Outcome, type Pass } from './pass.ts';
import { deferral, type Deferral, type WaitingRoom } from './waiting.ts';

/** What one effect's gates are made of. */
export interface EffectGatesOptions {
  stats: EffectStats;
  /** The most calls at once in each scope. */
  places: number | undefined;
  pacer: Pacer | undefined;
  neverBreaks?: boolean | undefined;
  room: WaitingRoom;
}

/**
 * The gates of one effect, in order: breaker, bound, limit. The limit is last so that a call starts at its slot's time,
 * and the breaker is asked again after any wait.
 */
export class EffectGates {
  readonly #options: EffectGatesOptions;
  readonly #bounds = new Map<string, Bound>();
  #breakers: Breakers | undefined;
  readonly #spare: ReusablePass[] = [];
  #spareCount = 0;
  #tick = 0;
  #closed = false;

  constructor(options: EffectGatesOptions) {
    this.#options = options;
  }

  enter(scope: string, lane: string): Entry {
    const turnedAway = this.#turnAway(scope, lane);
    if (turnedAway) return turnedAway;
    const place = this.#boundOf(scope)?.take();
    if (place instanceof Promise) return this.#awaitPlace(place, scope, lane);
    return place ?? this.#pace(scope, lane);
  }

  close(): void {
    this.#closed = true;
    for (const bound of this.#bounds.values()) bound.close();
    this.#dropBreakers();
  }

  #turnAway(scope: string, lane: string): Deferral | undefined {
    return this.#closed ? deferral(0) : this.#breakers?.find(scope)?.turnAway(lane);
  }

  #boundOf(scope: string): Bound | undefined {
    const { places, room } = this.#options;
    if (places === undefined) return undefined;
    let bound = this.#bounds.get(scope);
    if (!bound) this.#bounds.set(scope, (bound = new Bound(places, room)));
    return bound;
  }

  async #awaitPlace(place: Promise<Deferral | undefined>, scope: string, lane: string): Promise<Pass | Deferral> {
    const noPlace = await place;
    if (noPlace) return noPlace;
    const turnedAway = this.#turnAway(scope, lane);
    return turnedAway ? this.#withdraw(scope, turnedAway) : this.#pace(scope, lane);
  }

  #pace(scope: string, lane: string): Entry {
    const slot = this.#options.pacer?.take();
    if (slot instanceof Promise) return this.#awaitSlot(slot, scope, lane);
    return slot ? this.#withdraw(scope, slot) : this.#issue(scope, lane);
  }

  async #awaitSlot(slot: Promise<Deferral | undefined>, scope: string, lane: string): Promise<Pass | Deferral> {
    const turnedAway = (await slot) ?? this.#turnAway(scope, lane);
    return turnedAway ? this.#withdraw(scope, turnedAway) : this.#issue(scope, lane);
  }

  #withdraw(scope: string, reason: Deferral): Deferral {
    this.#releasePlace(scope);
    return reason;
  }

  #releasePlace(scope: string): void {
    if (this.#options.places === undefined) return;
    const bound = this.#bounds.get(scope)!;
    bound.release();
    if (bound.idle) this.#bounds.delete(scope);
  }

  #issue(scope: string, lane: string): Pass {
    const pass =
      this.#spareCount > 0 ? this.#spare[--this.#spareCount]! : new ReusablePass(this.#options.pacer, this.#settle);
    const breaker = this.#breakers?.find(scope);
    pass.issue(scope, lane, ++this.#tick, breaker?.open ?? false);
    if (pass.probe) breaker!.startProbe(lane);
    return pass;
  }

  readonly #settle = (pass: ReusablePass, outcome: Outcome): boolean => {
    const { scope, lane, started, probe } = pass;
    let excused = false;
    if (outcome === 'succeeded') {
      this.#breakers?.find(scope)?.succeeded({ lane, started, ended: ++this.#tick, probe });
    } else if (outcome === 'unused') {
      if (probe) this.#breakers?.find(scope)?.cancelProbe();
    } else {
      excused = (!this.#closed && this.#recordFailure(pass)) || probe;
    }
    this.#releasePlace(scope);
    this.#spare[this.#spareCount++] = pass;
    return excused;
  };

  #recordFailure({ scope, lane, started, probe }: ReusablePass): boolean {
    if (this.#options.neverBreaks) return false;
    this.#breakers ??= new Breakers(this.#options.stats, () => this.#dropBreakers());
    return this.#breakers.findOrCreate(scope).failed({ lane, started, ended: ++this.#tick, probe });
  }

  #dropBreakers(): void {
    this.#breakers?.close();
    this.#breakers = undefined;
  }
}
