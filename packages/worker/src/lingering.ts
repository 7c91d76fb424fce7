import type { Try } from './try.ts';

/** They keep their place in the window, which other partitions need. */
const SHARED = { tries: 64, bytes: 4 * 1024 * 1024 };
/** For the first try at each gate, so that one that stays shut cannot take every place. */
const UTMOST = { tries: 256, bytes: 8 * 1024 * 1024 };

/** The tries of one worker that sit deferrals out in memory. */
export class Lingering {
  readonly #places = new Map<Try, { gate: string; readonly bytes: number }>();
  #bytes = 0;

  /** Whether a try has a place to wait at this gate. It keeps that until it ends. */
  admit(attempt: Try, gate: string): boolean {
    const place = this.#places.get(attempt);
    if (place) place.gate = gate;
    else if (this.#hasRoom(gate, attempt.event.bytes)) this.#add(attempt, gate);
    return this.#places.has(attempt);
  }

  leave(attempt: Try): void {
    this.#count(attempt, -(this.#places.get(attempt)?.bytes ?? 0));
    this.#places.delete(attempt);
  }

  #hasRoom(gate: string, bytes: number): boolean {
    const fits = (room: typeof SHARED): boolean => this.#places.size < room.tries && this.#bytes + bytes <= room.bytes;
    if (this.#places.size === 0 || fits(SHARED)) return true;
    return fits(UTMOST) && [...this.#places.values()].every((place) => place.gate !== gate);
  }

  #add(attempt: Try, gate: string): void {
    const { bytes } = attempt.event;
    this.#places.set(attempt, { gate, bytes });
    this.#count(attempt, bytes);
  }

  #count({ host }: Try, bytes: number): void {
    this.#bytes += bytes;
    host.lingeringBytes += bytes;
  }
}
