import { hash } from 'node:crypto';
import { checkInteger, checkName, checkText } from './checks.ts';

/** The namespace of a client that names none. */
export const DEFAULT_NAMESPACE = 'default';
/** The sequence of an append or a reactor that names none. */
export const DEFAULT_SEQUENCE = 'log';

/** The six parts that identify one delivery of one event to one reactor. */
export interface DeliveryParts {
  readonly reactor: string;
  readonly eventStore: string;
  readonly namespace: string;
  readonly eventSequence: string;
  readonly partition: string;
  readonly sequenceNumber: number;
}

/** A delivery's identity. It is the same on retry, takeover and replay. */
export interface Delivery extends DeliveryParts {
  readonly id: string;
}

/** A delivery id up to its sequence number, from parts that are known to be valid. */
export function deliveryIdPrefix(parts: Omit<DeliveryParts, 'sequenceNumber'>): string {
  return [parts.reactor, parts.eventStore, parts.namespace, parts.eventSequence, parts.partition, ''].join('#');
}

/** The id of a delivery: its six parts joined by `#`. */
export function deliveryId(parts: DeliveryParts): string {
  const prefix = deliveryIdPrefix({
    reactor: checkName(parts.reactor, 'reactor'),
    eventStore: checkName(parts.eventStore, 'eventStore'),
    namespace: checkName(parts.namespace, 'namespace'),
    eventSequence: checkName(parts.eventSequence, 'eventSequence'),
    partition: checkText(parts.partition, 'partition'),
  });
  return prefix + checkInteger(parts.sequenceNumber, 'sequenceNumber', 0);
}

/** The parts of a delivery id, or `undefined` if the text is not one. Only the partition can contain `#`. */
export function parseDeliveryId(id: string): DeliveryParts | undefined {
  const match = /^([^#]+)#([^#]+)#([^#]+)#([^#]+)#(.+)#(\d{1,16})$/s.exec(id);
  if (!match) return undefined;
  const [, reactor = '', eventStore = '', namespace = '', eventSequence = '', partition = '', number] = match;
  return { reactor, eventStore, namespace, eventSequence, partition, sequenceNumber: Number(number) };
}

const HEX = Array.from('0123456789abcdef', (digit) => digit.charCodeAt(0));
/** Where each of a UUID's 16 bytes is written. */
const BYTE_PLACES = [0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34];
// Filling one array of character codes makes one flat string. Slicing and joining would make a dozen.
const uuid = Array.from({ length: 36 }, () => '-'.charCodeAt(0));

/** The key that a step presents to an outside API: a version 8 UUID from SHA-256 of the id and the step. */
export function idempotencyKey(id: string, step: string): string {
  const digest = hash('sha256', `${id}\n${step}`, 'binary');
  for (let index = 0; index < 16; index++) {
    let byte = digest.charCodeAt(index);
    if (index === 6) byte = (byte & 0x0f) | 0x80;
    if (index === 8) byte = (byte & 0x3f) | 0x80;
    uuid[BYTE_PLACES[index]!] = HEX[byte >> 4]!;
    uuid[BYTE_PLACES[index]! + 1] = HEX[byte & 15]!;
  }
  return String.fromCharCode(...uuid);
}

/** The key of an effect with a business key. Its first line has one `#`, so it can equal no delivery's key. */
export function businessKey(store: string, namespace: string, effect: string, key: string): string {
  return idempotencyKey(`${store}#${namespace}`, `${effect}:${key}`);
}
