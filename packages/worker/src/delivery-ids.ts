import { deliveryIdFrom, deliveryIdPrefix, type Delivery, type Reactor } from '@onceward/core';
import { laneOf, partsOfLane } from '@onceward/store';
import type { PendingEvent } from './runtime.ts';

/** Names one reactor's deliveries. Neighbours usually share a namespace, and so the start of their ids. */
export class DeliveryIds {
  readonly #store: string;
  readonly #reactor: Reactor;
  #lanePrefix = '#';
  #idPrefix = '';

  constructor(store: string, reactor: Reactor) {
    this.#store = store;
    this.#reactor = reactor;
  }

  idOf(lane: string, event: PendingEvent): string {
    if (!lane.startsWith(this.#lanePrefix)) {
      const { namespace } = partsOfLane(lane);
      this.#lanePrefix = laneOf(namespace, '');
      this.#idPrefix = deliveryIdPrefix(this.#reactor.name, this.#store, namespace, this.#reactor.sequence);
    }
    return deliveryIdFrom(this.#idPrefix, lane.slice(this.#lanePrefix.length), event.numberText);
  }

  deliveryOf(lane: string, event: PendingEvent): Delivery {
    const { namespace, partition } = partsOfLane(lane);
    return Object.freeze({
      reactor: this.#reactor.name,
      eventStore: this.#store,
      namespace,
      eventSequence: this.#reactor.sequence,
      partition,
      sequenceNumber: event.sequenceNumber,
      id: this.idOf(lane, event),
    });
  }
}
