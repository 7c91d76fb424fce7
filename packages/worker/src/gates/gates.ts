import type { Effect, Limit } from '@onceward/core';
import type { WorkerStats } from '@onceward/monitor';
import { EffectGates } from './effect-gates.ts';
import { Pacer, type Reserve } from './pacer.ts';
import type { Entry } from './pass.ts';
import { deferral, type WaitingRoom } from './waiting.ts';

/** The part of the worker's slots that one scope may take when its effect states no `concurrency`. */
const DEFAULT_SHARE = 1 / 16;

/** What {@link Gates} need from their worker. */
export interface GatesOptions {
  stats: WorkerStats;
  /** The worker's. */
  concurrency: number;
  reserve: Reserve;
  /** Leaves out breakers and limits, which keep real time. */
  boundsOnly?: boolean;
}

/** What a call waits for before its step starts: its scope's breaker and concurrency bound, and the fleet's limit. */
export class Gates {
  readonly #options: GatesOptions;
  readonly #effects = new Map<Effect, EffectGates>();
  readonly #pacers = new Map<string, Pacer>();
  readonly #room: WaitingRoom = { occupied: 0 };
  #closed = false;

  constructor(options: GatesOptions) {
    this.#options = options;
  }

  /**
   * Asks to start a call. `lane` identifies the namespace and partition. A promise never rejects, and settles within
   * about half a second for each of the bound and the limit.
   */
  enter(effect: Effect, scope: string, lane: string): Entry {
    if (this.#closed) return deferral(0);
    return (this.#effects.get(effect) ?? this.#add(effect)).enter(scope, lane);
  }

  /** Defers every waiting and later call, and stops all timers. Passes that are out may still be left. */
  close(): void {
    this.#closed = true;
    for (const gates of this.#effects.values()) gates.close();
    for (const pacer of this.#pacers.values()) pacer.close();
  }

  #add(effect: Effect): EffectGates {
    const { stats, concurrency, boundsOnly } = this.#options;
    const gates = new EffectGates({
      stats: stats.effect(effect.name),
      places: effect.concurrency ?? (effect.scope && Math.ceil(concurrency * DEFAULT_SHARE)),
      pacer: boundsOnly ? undefined : effect.limit && this.#pacerOf(effect.limit),
      neverBreaks: boundsOnly,
      room: this.#room,
    });
    this.#effects.set(effect, gates);
    return gates;
  }

  #pacerOf(limit: Limit): Pacer {
    let pacer = this.#pacers.get(limit.name);
    if (!pacer) this.#pacers.set(limit.name, (pacer = new Pacer(limit, this.#options.reserve, this.#room)));
    return pacer;
  }
}
