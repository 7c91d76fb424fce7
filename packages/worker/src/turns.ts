import { Queue } from './queue.ts';
import { Vigil } from './vigil.ts';

const RESOLVED = Promise.resolve();

/**
 * Decides when syncs are sent. Replies that arrive together are handled one at a time, and what each sets off is sent
 * before the next is looked at. Redis then works on one while Node works on another, where otherwise each would wait
 * for the other to finish them all.
 */
export class Turns {
  readonly vigil: Vigil = new Vigil();
  readonly #replies = new Queue<() => void>();
  readonly #senders = new Queue<() => void>();
  #inTurn = false;
  #sendsSoon = false;

  /** Called with a reply in hand, from a promise's reaction. Returns a promise if the reply has to wait. */
  take(): Promise<void> | undefined {
    this.vigil.end();
    if (this.#inTurn) return new Promise((resolve) => this.#replies.push(resolve));
    this.#inTurn = true;
    this.#endAfterReactions();
    return undefined;
  }

  /** Calls `sender` once what is already under way has joined its batch. No timer is involved. */
  send(sender: () => void): void {
    this.#senders.push(sender);
    if (this.#inTurn || this.#sendsSoon) return;
    this.#sendsSoon = true;
    setImmediate(this.#sendBetweenTurns);
  }

  // A tick that is asked for in a reaction runs when no reaction is left.
  readonly #endAfterReactions = (): void => process.nextTick(this.#end);

  readonly #end = (): void => {
    this.#sendAll();
    const next = this.#replies.shift();
    this.#inTurn = next !== undefined;
    if (!next) return;
    next();
    void RESOLVED.then(this.#endAfterReactions);
  };

  readonly #sendBetweenTurns = (): void => {
    this.#sendAll();
    this.#sendsSoon = false;
  };

  #sendAll(): void {
    while (!this.#senders.empty) this.#senders.shift()!();
  }
}
