import type { EventRun, FailureRecord } from '@onceward/store';
import type { Route } from './delivery.ts';
import type { PendingEvent } from './runtime.ts';

/** Which of a chunk's events are settled, one bit each. */
export class Chunk {
  readonly base: string;
  readonly #full: number;
  #mask: number;

  constructor(base: string, size: number, mask: number) {
    this.base = base;
    this.#full = (1 << size) - 1;
    this.#mask = mask;
  }

  isSettled(index: number): boolean {
    return (this.#mask & (1 << index)) !== 0;
  }

  /** Returns the new mask, or -1 once all are settled. */
  settle(index: number): number {
    this.#mask |= 1 << index;
    return this.#mask === this.#full ? -1 : this.#mask;
  }
}

/**
 * An event in a lane. It only points into what was fetched: every object that waits here is one more for each
 * garbage collection to move.
 */
export class HeldEvent implements PendingEvent {
  readonly index: number;
  /** The chunk that it is pending in; `undefined` once it is in the backlog. */
  chunk: Chunk | undefined;
  steps: readonly string[] | undefined;
  failure: FailureRecord | undefined;
  route: Route = 'pass';
  next: HeldEvent | undefined;
  readonly #run: EventRun;
  #numberText: string | undefined;

  constructor(run: EventRun, index: number, chunk: Chunk | undefined) {
    this.#run = run;
    this.index = index;
    this.chunk = chunk;
  }

  get sequenceNumber(): number {
    return this.#run.first + this.index;
  }

  get numberText(): string {
    return (this.#numberText ??= this.#run.numberAt(this.index));
  }

  get type(): string {
    return this.#run.types[this.index]!;
  }

  get body(): string {
    return this.#run.bodyAt(this.index);
  }

  get redacted(): boolean {
    return this.#run.isRedactedAt(this.index);
  }

  get replay(): boolean {
    return this.#run.replay;
  }

  get bytes(): number {
    let bytes = this.#run.sizeAt(this.index);
    if (this.steps) for (const step of this.steps) bytes += step.length;
    return bytes;
  }
}
