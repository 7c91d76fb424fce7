/** The try unwinds without using an attempt, and its partition comes back from the backlog later. */
export interface Deferral {
  readonly kind: 'deferral';
  /** In milliseconds. */
  readonly delay: number;
  /** The name of the limit, if it was a limit that had no room. */
  readonly limit?: string | undefined;
}

/** The longest that one gate keeps a call in memory, in milliseconds. A waiting call delays a handover. */
export const LONGEST_WAIT = 400;

const LONGEST_DELAY = 300_000;
const MOST_WAITING = 4096;
const MOST_IN_LINE = 1024;

/** A deferral of at least one whole millisecond. */
export function deferral(delay: number): Deferral {
  return { kind: 'deferral', delay: Math.max(1, Math.ceil(delay)) };
}

/**
 * Gives deferred calls their return times, one after another. However many there are, they come back as an even
 * trickle, and remembering them costs one number.
 */
export class Appointments {
  /** When the last deferred call is due, on the `performance.now()` clock. */
  last = 0;

  next(now: number, spacing: number, leastDelay: number): Deferral {
    const delay = Math.max(this.last + spacing - now, leastDelay);
    if (delay > LONGEST_DELAY) return deferral((LONGEST_DELAY * (1 + Math.random())) / 2);
    this.last = now + delay;
    return deferral(delay);
  }
}

/** The number of calls waiting in all the lines of one worker. */
export interface WaitingRoom {
  occupied: number;
}

/** Calls that wait in memory at one gate, oldest first. Each is answered with a deferral, or nothing to go ahead. */
export class Line {
  readonly #room: WaitingRoom;
  readonly #waiting: { deadline: number; answer: (answer: Deferral | undefined) => void }[] = [];

  constructor(room: WaitingRoom) {
    this.#room = room;
  }

  get length(): number {
    return this.#waiting.length;
  }

  get full(): boolean {
    return this.#waiting.length >= MOST_IN_LINE || this.#room.occupied >= MOST_WAITING;
  }

  /** When the first call has waited long enough; infinite if there is none. */
  get deadline(): number {
    return this.#waiting[0]?.deadline ?? Infinity;
  }

  join(deadline: number): Promise<Deferral | undefined> {
    this.#room.occupied++;
    return new Promise((answer) => this.#waiting.push({ deadline, answer }));
  }

  answerFirst(answer: Deferral | undefined): void {
    this.#room.occupied--;
    this.#waiting.shift()!.answer(answer);
  }

  /** Defers the calls from this position on. */
  deferFrom(position: number, defer: () => Deferral): void {
    for (const { answer } of this.#waiting.splice(position)) {
      this.#room.occupied--;
      answer(defer());
    }
  }
}
