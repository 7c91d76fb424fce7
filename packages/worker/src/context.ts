import type { Delivery, HandlerContext, Observation } from '@onceward/core';
import { envelopeOf, occurredAt } from '@onceward/store';
import type { Logger } from 'pino';
import { call } from './steps/call.ts';
import { emit } from './steps/emit.ts';
import { complete, hasCompleted, remember } from './steps/remember.ts';
import type { Try } from './try.ts';

/** A step that could not start. The handler gets a rejection, and the try knows. */
function refused(attempt: Try, error: unknown): Promise<never> {
  const rejection = Promise.reject(attempt.interruption ? error : attempt.interrupt({ kind: 'failed', error }));
  rejection.catch(() => {});
  return rejection;
}

/** Starts a step, and counts it as open until it settles. */
export function startStep<Value>(attempt: Try, start: () => Promise<Value>): Promise<Value> {
  try {
    attempt.checkOpen();
    return attempt.track(start());
  } catch (error) {
    return refused(attempt, error);
  }
}

/** The `ctx` of a handler. Members are made on demand, as most deliveries use few, and work when destructured. */
export class Context implements HandlerContext {
  readonly #try: Try;
  #log: Logger | undefined;

  constructor(attempt: Try) {
    this.#try = attempt;
  }

  /** The try behind a context, for the worker's own reactors. */
  static tryOf(ctx: HandlerContext): Try {
    return (ctx as Context).#try;
  }

  get delivery(): Delivery {
    return this.#try.delivery;
  }

  get observation(): Observation {
    return this.#try.event.replay ? 'replay' : 'live';
  }

  get attempt(): number {
    return (this.#try.event.failure?.attempts ?? 0) + 1;
  }

  get occurredAt(): Date {
    return occurredAt(this.#try.event.sequenceNumber);
  }

  get correlationId(): string {
    return this.#try.correlationId;
  }

  get causationId(): string | undefined {
    return envelopeOf(this.#try.event.body).causationId || undefined;
  }

  get log(): Logger {
    return (this.#log ??= this.#try.host.runtime.logger.child({ deliveryId: this.delivery.id }));
  }

  get signal(): AbortSignal {
    return this.#try.signal;
  }

  get call(): HandlerContext['call'] {
    return (effect, input?: unknown, options?: { step?: string }) => {
      try {
        this.#try.checkOpen();
        return call(this.#try, effect, input, options) as Promise<never>;
      } catch (error) {
        return refused(this.#try, error);
      }
    };
  }

  get emit(): HandlerContext['emit'] {
    return (event, data, options = {}) =>
      startStep(this.#try, () => emit(this.#try, event, data, options, this.correlationId));
  }

  get remember(): HandlerContext['remember'] {
    return (name, read) => startStep(this.#try, () => remember(this.#try, name, read)) as Promise<never>;
  }

  get receipt(): HandlerContext['receipt'] {
    return {
      hasCompleted: () => startStep(this.#try, () => hasCompleted(this.#try)),
      complete: () => startStep(this.#try, () => complete(this.#try)),
    };
  }
}
