import type { Limit } from '@onceward/core';
import { Appointments, deferral, Line, LONGEST_WAIT, type Deferral, type WaitingRoom } from './waiting.ts';

/**
 * Books up to `count` evenly spaced slots of the fleet's budget that start within `horizonMs`. `firstIn` is the time
 * to the first; with none granted, to the next free one.
 */
export type Reserve = (limit: Limit, count: number, horizonMs: number) => Promise<{ granted: number; firstIn: number }>;

/** Less than the wait in memory, which leaves time for the booking itself. */
const HORIZON = LONGEST_WAIT - 100;
/** Deferred calls return a little faster than slots pass, so that none goes unused. */
const EAGERNESS = 0.9;
const TIMER_JITTER = 25;
const PAUSE_AFTER_ERROR = 1000;
const FIRST_CALL_PATIENCE = 1000;

/**
 * One worker's side of a fleet-wide limit. It books slots only for calls that are waiting, and lets one call go at
 * each slot's time. A slot that was missed is given up: using it late would crowd the slots of other workers.
 * The first call goes alone. It loads code and connects, and calls behind it would reach the provider in a heap.
 */
export class Pacer {
  readonly #limit: Limit;
  readonly #reserve: Reserve;
  readonly #interval: number;
  /** How late a slot may be used. */
  readonly #tolerance: number;
  readonly #line: Line;
  readonly #appointments = new Appointments();
  /** The times of booked slots, in order. */
  readonly #slots: number[] = [];
  /** Until then the fleet has booked every slot within the horizon, so asking is pointless. */
  #bookedOutUntil = 0;
  #invitedFor = 0;
  #booking = false;
  #lastRoundTrip = 0;
  /** The smoothed time from a call's slot to its run, which is mostly the recording of its start. */
  #usualDelay = 0;
  #hasCalled = false;
  /** Slots up to this time go unused, for the first call's sake. */
  #heldUntil = -Infinity;
  #timer: NodeJS.Timeout | undefined;

  constructor(limit: Limit, reserve: Reserve, room: WaitingRoom) {
    this.#limit = limit;
    this.#reserve = reserve;
    this.#interval = limit.per / limit.calls;
    this.#tolerance = Math.max(TIMER_JITTER, this.#interval / 2);
    this.#line = new Line(room);
  }

  /** Waits for a slot, unless the answer is a deferral. */
  take(): Deferral | Promise<Deferral | undefined> {
    const now = performance.now();
    const line = this.#line;
    if (now < this.#bookedOutUntil || line.full || line.length * this.#interval > LONGEST_WAIT) return this.#defer(now);
    const turn = line.join(now + LONGEST_WAIT);
    this.#advance();
    return turn;
  }

  /** How long after its slot a call may still start. A steady delay crowds nothing, so only an unusual one counts. */
  get allowance(): number {
    return Math.max(TIMER_JITTER, this.#interval / 10) + 2 * this.#usualDelay;
  }

  noteDelay(delay: number): void {
    this.#usualDelay += (delay - this.#usualDelay) / 4;
  }

  isHeld(time: number): boolean {
    return time <= this.#heldUntil;
  }

  /** Returns whether this is the first call. */
  callStarts(now: number): boolean {
    if (this.#hasCalled) return false;
    this.#heldUntil = now + FIRST_CALL_PATIENCE;
    return (this.#hasCalled = true);
  }

  firstCallEnded(): void {
    // It may have reached the provider only now, so it takes the next slot too.
    this.#heldUntil = this.#slots[0] ?? -Infinity;
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#line.deferFrom(0, () => deferral(0));
  }

  #defer(now: number): Deferral {
    return { ...this.#appoint(now), limit: this.#limit.name };
  }

  #appoint(now: number): Deferral {
    // Slots further apart than the horizon would pass between two returns, so one call comes back just for the next.
    if (this.#interval > HORIZON && this.#invitedFor < this.#bookedOutUntil && now < this.#bookedOutUntil) {
      this.#invitedFor = this.#bookedOutUntil + HORIZON;
      return deferral(this.#bookedOutUntil + HORIZON / 3 - now);
    }
    return this.#appointments.next(now, this.#interval * EAGERNESS, Math.max(HORIZON / 3, this.#bookedOutUntil - now));
  }

  #advance(): void {
    const now = performance.now();
    const line = this.#line;
    const slots = this.#slots;
    while (line.length > 0 && slots.length > 0 && slots[0]! <= now) {
      const slot = slots.shift()!;
      if (now - slot <= this.#tolerance && !this.isHeld(slot)) line.answerFirst(undefined);
    }
    // A call whose slot is about to come keeps waiting, or a rare slot could pass with nobody there.
    const patience = slots.length > 0 ? HORIZON / 3 : 0;
    while (line.deadline + patience <= now) line.answerFirst(this.#defer(now));
    clearTimeout(this.#timer);
    if (line.length === 0) return;
    const wakeAt = Math.min(slots[0] ?? Infinity, line.deadline + patience);
    this.#timer = setTimeout(() => this.#advance(), Math.ceil(wakeAt - now));
    if (line.length > slots.length && !this.#booking) void this.#book(line.length - slots.length);
  }

  async #book(count: number): Promise<void> {
    this.#booking = true;
    const sentAt = performance.now();
    try {
      const { granted, firstIn } = await this.#reserve(this.#limit, count, HORIZON);
      const now = performance.now();
      // After an unusually slow reply there is no telling when the slots are.
      const timely = now - sentAt <= 2 * this.#lastRoundTrip + this.#tolerance;
      this.#lastRoundTrip = now - sentAt;
      for (let slot = 0; timely && slot < granted; slot++) {
        const earliest = (this.#slots.at(-1) ?? -Infinity) + this.#interval / 2;
        this.#slots.push(Math.max(earliest, now + firstIn + slot * this.#interval));
      }
      if (granted < count) this.#turnAwayUntil(now + firstIn + granted * this.#interval - HORIZON);
    } catch {
      // The store reports its own trouble. Without a booking no call may start.
      this.#turnAwayUntil(performance.now() + PAUSE_AFTER_ERROR);
    }
    this.#booking = false;
    this.#advance();
  }

  #turnAwayUntil(time: number): void {
    const now = performance.now();
    this.#bookedOutUntil = time;
    this.#line.deferFrom(this.#slots.length, () => this.#defer(now));
  }
}
