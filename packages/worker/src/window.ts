import type { WorkerStats } from '@onceward/monitor';
import type { FetchBudget, FetchedChunk } from '@onceward/store';

/** A shard's part of the window. */
export interface Holder {
  heldEvents: number;
  heldBytes: number;
  /** The part of those whose tries sit a deferral out, which can take hours. */
  lingeringBytes: number;
  /** How many of its events have a try under way. */
  readonly running: number;
  /** The window has room again. */
  wake(): void;
}

const MOST_BYTES = 24 * 1024 * 1024;
const FETCH_BYTES = 512 * 1024;
const FETCH_EVENTS = 1024;
const LEAST_FETCH = 64;
const SMALLEST = 2048;
/** Further room, only for shards that hold little. A slow reactor that has filled the window then holds up no other. */
const HEADROOM = 1024;
const LANES_PER_SLOT = 2;
/** About how many of the latest events its size follows. */
const MEMORY = 4096;

const headroomFor = ({ heldEvents }: Holder): number => (heldEvents < LEAST_FETCH ? HEADROOM : 0);

/**
 * Bounds the events and bytes that a worker holds, and shares them among the shards that have work. Whatever waits here
 * slows garbage collection, so it is just large enough to have partitions for all slots. That takes more events when a
 * partition's events come in bursts, as when an import is sorted by customer.
 */
export class Window {
  readonly #lanesWanted: number;
  readonly #largest: number;
  readonly #stats: WorkerStats;
  readonly #waiting = new Set<Holder>();
  #mostEvents: number;
  /** The part of the latest events that did not follow one of their own partition. */
  #burstStarts = 1;
  #holders = 0;
  #reservedEvents = 0;
  #reservedBytes = 0;

  constructor(concurrency: number, stats: WorkerStats) {
    this.#lanesWanted = LANES_PER_SLOT * concurrency;
    this.#largest = Math.max(4 * SMALLEST, 16 * concurrency) - HEADROOM;
    this.#mostEvents = Math.max(SMALLEST, this.#lanesWanted);
    this.#stats = stats;
  }

  /** Whether some shard cannot fetch because of what the others hold. */
  get exhausted(): boolean {
    return this.#waiting.size > 0;
  }

  /** Whether a holder has about as much as it may. Tries can last long, so they alone never make it full. */
  isFull({ heldEvents, heldBytes, lingeringBytes, running }: Holder): boolean {
    const parts = this.#holders + 1;
    return (
      (heldEvents > running && heldEvents + LEAST_FETCH > this.#mostEvents / parts) ||
      heldBytes - lingeringBytes > MOST_BYTES / parts
    );
  }

  /** Reserves room for a fetch. Without room, the holder asks again as it finishes events, or is woken. */
  reserve(holder: Holder): FetchBudget | undefined {
    if (this.isFull(holder)) return undefined;
    const free = this.#freeEvents;
    if (free + headroomFor(holder) < LEAST_FETCH) return void this.#waiting.add(holder);
    const share = Math.floor(this.#mostEvents / (this.#holders + 1)) - holder.heldEvents;
    // A shard with nothing in hand asks for little: usually there is little, and many may be asking at once.
    const most = holder.heldEvents > 0 ? FETCH_EVENTS : FETCH_EVENTS / 4;
    const events = Math.max(LEAST_FETCH, Math.min(free, most, share));
    this.#reservedEvents += events;
    this.#reservedBytes += FETCH_BYTES;
    return { events, bytes: FETCH_BYTES };
  }

  unreserve(budget: FetchBudget): void {
    this.#reservedEvents -= budget.events;
    this.#reservedBytes -= budget.bytes;
  }

  /** Fits its size to the bursts in what one shard has fetched, once that is held and no longer reserved. */
  adaptTo(chunks: readonly FetchedChunk[]): void {
    let previous = '';
    let events = 0;
    for (const { lanes } of chunks) {
      events += lanes.length;
      for (const lane of lanes) {
        this.#burstStarts += ((lane === previous ? 0 : 1) - this.#burstStarts) / MEMORY;
        previous = lane;
      }
    }
    const wanted = Math.max(SMALLEST, Math.min(this.#largest, this.#lanesWanted / this.#burstStarts));
    // It shrinks only by part of a full fetch at a time, or no shard could fetch until much of what is held had finished.
    const inUse = this.#stats.bufferedEvents + this.#reservedEvents;
    const least = events < LEAST_FETCH ? this.#mostEvents : Math.min(this.#mostEvents, inUse - events / 2);
    this.#mostEvents = Math.floor(Math.max(wanted, least));
  }

  /** Counts events that a holder took on or, with negative numbers, let go. */
  count(holder: Holder, events: number, bytes: number): void {
    if (holder.heldEvents > 0) this.#holders--;
    holder.heldEvents += events;
    holder.heldBytes += bytes;
    if (holder.heldEvents > 0) this.#holders++;
    this.#stats.bufferedEvents += events;
    this.#stats.bufferedBytes += bytes;
  }

  /** Wakes as many waiting holders as there is room for, longest first. One that does not fetch has to pass this on. */
  wakeWaiting(): void {
    let room = this.#freeEvents;
    for (const holder of this.#waiting) {
      if (room + HEADROOM < LEAST_FETCH) return;
      if (room + headroomFor(holder) < LEAST_FETCH) continue;
      room -= LEAST_FETCH;
      this.#waiting.delete(holder);
      holder.wake();
    }
  }

  /** A holder has closed, and let go of what it held. */
  leave(holder: Holder): void {
    this.#waiting.delete(holder);
    this.wakeWaiting();
  }

  get #freeEvents(): number {
    if (this.#stats.bufferedBytes + this.#reservedBytes >= MOST_BYTES) return -Infinity;
    return this.#mostEvents - this.#stats.bufferedEvents - this.#reservedEvents;
  }
}
