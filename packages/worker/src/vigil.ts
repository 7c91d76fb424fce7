const LONGEST_WATCH = 0.2;
const MOST_SKIPPED = 255;

/**
 * Keeps the event loop awake for a reply that is about to come. Putting a process to sleep and waking it takes as long
 * as the rest of a round trip to a Redis close by, and a busy partition needs three for each event. Each watch that
 * ends without a reply makes the next one rarer, so a Redis further away costs next to no CPU.
 */
export class Vigil {
  #until = 0;
  #looking = false;
  #skipped = 0;
  #toSkip = 0;

  /** A command has been sent that waiting events depend on. */
  begin(): void {
    if (this.#skipped++ < this.#toSkip) return;
    this.#skipped = 0;
    this.#until = performance.now() + LONGEST_WATCH;
    if (!this.#looking) setImmediate(this.#look);
    this.#looking = true;
  }

  /** A reply has come. */
  end(): void {
    if (this.#until > 0) this.#toSkip >>= 1;
    this.#until = 0;
  }

  // The loop polls its sockets without blocking while an immediate is pending.
  readonly #look = (): void => {
    this.#looking = performance.now() < this.#until;
    if (this.#looking) setImmediate(this.#look);
    else if (this.#until > 0) this.#toSkip = Math.min(2 * this.#toSkip + 1, MOST_SKIPPED);
    if (!this.#looking) this.#until = 0;
  };
}
