import type { LaneChange } from '@onceward/store';
import type { HeldEvent } from './held-event.ts';
import type { Place } from './place.ts';
import type { Share, SlotTaker } from './slots.ts';
import type { Try, TryLane } from './try.ts';

/** What starts and ends a lane's tries. */
export interface LaneRunner {
  start(lane: Lane): boolean;
  ended(lane: Lane, attempt: Try): void;
}

/** One partition's events in memory. `acknowledging` waits for Redis to record the last one as finished. */
export class Lane implements SlotTaker, TryLane {
  readonly name: string;
  readonly share: Share;
  /** Its events are linked, not listed: most lanes hold one or two, and an array would cost more than they do. */
  first: HeldEvent | undefined;
  length = 0;
  state: 'idle' | 'ready' | 'running' | 'acknowledging' | 'vacant' | 'gone' = 'idle';
  /** Whether Redis diverts its events to the backlog. */
  parked = false;
  /** How it leaves memory at the next sync. */
  exit: Extract<LaneChange, { action: 'release' | 'fail' }> | undefined;
  /** Only a lane's first event can have been running when the last owner died. */
  untried = true;
  attempt: Try | undefined;
  place: Place | undefined;
  readonly #runner: LaneRunner;
  #last: HeldEvent | undefined;

  constructor(name: string, share: Share, runner: LaneRunner) {
    this.share = share;
    this.name = name;
    this.#runner = runner;
  }

  start(): boolean {
    return this.#runner.start(this);
  }

  ended(attempt: Try): void {
    this.#runner.ended(this, attempt);
  }

  push(event: HeldEvent): void {
    if (this.length++ === 0) this.first = event;
    else this.#last!.next = event;
    this.#last = event;
  }

  shift(): void {
    const finished = this.first!;
    this.first = finished.next;
    finished.next = undefined;
    if (--this.length === 0) this.#last = undefined;
  }

  /** Removes the events that are not running, and returns the first of them. */
  cutWaiting(): HeldEvent | undefined {
    const running = this.state === 'running' ? this.first : undefined;
    const waiting = running ? running.next : this.first;
    if (running) running.next = undefined;
    this.first = this.#last = running;
    this.length = running ? 1 : 0;
    return waiting;
  }
}
