import { InvalidInputError, LIMITS } from '@onceward/core';
import { decodeStep, encodeStep, stepField, stripStep, type StepRecord } from '@onceward/store';
import type { PendingEvent, TryHost } from '../runtime.ts';
import { NONE, withItem } from '../short-list.ts';

/** A delivery's receipt during one try: what was fetched, and what the try has written since. */
export class ReceiptDraft {
  steps: StepRecord[];
  /** The event was redacted while the try ran, so nothing that it writes may carry data. */
  redacted = false;
  readonly #host: TryHost;
  readonly #event: PendingEvent;
  #used: string[] = NONE;
  #bytes = 0;

  constructor(host: TryHost, event: PendingEvent) {
    this.#host = host;
    this.#event = event;
    this.steps = event.steps?.map(decodeStep) ?? NONE;
  }

  find(id: string): StepRecord | undefined {
    const index = this.#indexOf(id);
    return index < this.steps.length ? this.steps[index] : undefined;
  }

  /** Takes a step's name for this try, and returns what is recorded under it. */
  open(id: string): StepRecord | undefined {
    if (this.#used.includes(id)) {
      throw new InvalidInputError(`Step ${id.slice(1)} is used twice in one try. Give each use its own step name.`);
    }
    this.#used = withItem(this.#used, id);
    if (this.#used.length > LIMITS.stepsPerDelivery) {
      throw new InvalidInputError(
        `A delivery can have ${LIMITS.stepsPerDelivery} steps. Emit events to spread the work.`,
      );
    }
    const record = this.find(id);
    if (record && 'value' in record) this.#bytes += record.value.length;
    // Steps that ran side by side can have passed the limit together. Refusing them now would fail every later try.
    if (record || this.#bytes <= LIMITS.receiptBytes) return record;
    throw new InvalidInputError(`The results of one delivery exceed ${LIMITS.receiptBytes} bytes. Return less.`);
  }

  write(step: StepRecord): void {
    const index = this.#indexOf(step.id);
    const isNew = index === this.steps.length;
    if (isNew) this.steps = withItem(this.steps, step);
    else this.steps[index] = step;
    if ('value' in step) this.#bytes += step.value.length;
    const text = encodeStep(step);
    this.#host.writeStep(stepField(this.#event.numberText, index), this.redacted ? stripStep(text) : text, isNew);
  }

  /** Records the result of a step whose try has already given its lane up, if nobody has touched the step since. */
  writeLate(lane: string, step: StepRecord): void {
    const index = this.#indexOf(step.id);
    const field = stepField(this.#event.numberText, index);
    this.#host.changeLane({
      action: 'late',
      lane,
      field,
      claim: encodeStep(this.steps[index]!),
      result: encodeStep(step),
    });
  }

  #indexOf(id: string): number {
    let index = 0;
    while (index < this.steps.length && this.steps[index]!.id !== id) index++;
    return index;
  }
}
