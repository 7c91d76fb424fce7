import { deliveryIdPrefix, type Delivery, type Reactor } from '@onceward/core';
import { partsOfLane } from '@onceward/store';

/** What the identities of one lane's deliveries have in common. */
export class Place {
  readonly reactor: string;
  readonly eventStore: string;
  readonly namespace: string;
  readonly eventSequence: string;
  readonly partition: string;
  readonly #idPrefix: string;

  constructor(store: string, reactor: Reactor, lane: string) {
    const { namespace, partition } = partsOfLane(lane);
    this.reactor = reactor.name;
    this.eventStore = store;
    this.namespace = namespace;
    this.eventSequence = reactor.sequence;
    this.partition = partition;
    this.#idPrefix = deliveryIdPrefix(this);
  }

  /** Users get a plain object. It is filled in because V8 never moves an empty literal to its old space: see `youngList`. */
  deliveryOf(sequenceNumber: number, numberText: string): Delivery {
    const delivery = {} as { -readonly [Part in keyof Delivery]: Delivery[Part] };
    delivery.reactor = this.reactor;
    delivery.eventStore = this.eventStore;
    delivery.namespace = this.namespace;
    delivery.eventSequence = this.eventSequence;
    delivery.partition = this.partition;
    delivery.sequenceNumber = sequenceNumber;
    delivery.id = this.#idPrefix + numberText;
    return Object.freeze(delivery);
  }
}
