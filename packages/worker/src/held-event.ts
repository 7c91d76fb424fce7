import { bodyAt, numberAt, type EventRun, type FailureRecord } from '@onceward/store';
import type { Route } from './delivery.ts';
import type { PendingEvent } from './runtime.ts';

/** Which of a chunk's events are settled, one bit each. */
export interface Chunk {
  readonly base: string;
  readonly full: number;
  mask: number;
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
    return (this.#numberText ??= numberAt(this.#run, this.index));
  }

  get type(): string {
    return this.#run.types[this.index]!;
  }

  get body(): string {
    return bodyAt(this.#run, this.index);
  }

  get replay(): boolean {
    return this.#run.replay;
  }

  get bytes(): number {
    const { starts } = this.#run;
    let bytes = starts[this.index + 1]! - starts[this.index]!;
    if (this.steps) for (const step of this.steps) bytes += step.length;
    return bytes;
  }
}
