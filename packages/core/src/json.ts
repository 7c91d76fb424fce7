import { exceedsBytes } from './checks.ts';
import { InvalidInputError } from './faults.ts';
import { LIMITS } from './limits.ts';

/** What a value becomes on its way through JSON: a `Date`, for one, is a string. */
export type Json<T> = unknown extends T
  ? T
  : T extends { toJSON(): infer Plain }
    ? Plain
    : T extends object
      ? { [Key in keyof T]: Json<T[Key]> }
      : T;

/** A value as it is stored. */
export interface Encoded {
  /** JSON, or the empty string for `undefined`. */
  text: string;
  /** A 53-bit digest that ignores the order of keys. It tells a changed value from the same one; it is no secret. */
  fingerprint: string;
  /** Whether parsing `text` gives an equal value, with no `Date` or class instance in the original. */
  plain: boolean;
}

// One synchronous walk checks and digests a value. Its running state lives here, so that it allocates nothing.
let high = 0;
let low = 0;
let plain = true;
let budget = 0;
let digesting = true;

class Unfit extends Error {}

const numberBytes = new Float64Array(1);
const numberWords = new Int32Array(numberBytes.buffer);

const FINGERPRINT_LENGTH = 11;
const codes = Array.from({ length: FINGERPRINT_LENGTH }, () => 0);

/** Writes a number in base 32 so that it ends before `end`, and returns where it starts. */
function writeBase32(number: number, end: number): number {
  do codes[--end] = (number & 31) + ((number & 31) < 10 ? 48 : 87);
  while ((number >>= 5) > 0);
  return end;
}

// `toString(32)` makes a string for each digit.
function fingerprint(): string {
  const start = writeBase32(high >>> 7, writeBase32(low >>> 4, FINGERPRINT_LENGTH));
  return String.fromCharCode(...codes).slice(start);
}

function mix(word: number): void {
  high = Math.imul(high ^ word, 0x9e3779b1);
  high ^= high >>> 15;
  low = Math.imul(low ^ word, 0x85ebca6b);
  low ^= low >>> 13;
}

function spend(bytes: number): void {
  if ((budget -= bytes) < 0) throw new Unfit();
}

function mixText(text: string): void {
  spend(text.length + 1);
  if (!digesting) return;
  for (let index = 0; index < text.length; index++) mix(text.charCodeAt(index));
  mix(-1);
}

function walkObject(value: object, depth: number): void {
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype !== Object.prototype && prototype !== null) {
    // JSON would turn a Map, a Set or a promise into `{}` without a word.
    if (Symbol.toStringTag in value) throw new Unfit(`holds a ${String(value[Symbol.toStringTag])}`);
    plain = false;
  }
  const outerHigh = high;
  const outerLow = low;
  let sumHigh = 0;
  let sumLow = 0;
  for (const key in value) {
    if (!Object.prototype.hasOwnProperty.call(value, key)) continue;
    const member: unknown = (value as Record<string, unknown>)[key];
    if (member === undefined || typeof member === 'function' || typeof member === 'symbol') {
      plain = false;
      continue;
    }
    high = low = 1;
    mixText(key);
    walk(member, depth + 1);
    sumHigh = (sumHigh + high) | 0;
    sumLow = (sumLow + low) | 0;
  }
  high = outerHigh ^ sumHigh;
  low = outerLow ^ sumLow;
  mix(-2);
}

function walk(value: unknown, depth: number): void {
  if (typeof value === 'string') return mixText(value);
  spend(1);
  if (typeof value === 'number') {
    if (!Number.isFinite(value)) throw new Unfit(`holds ${value}`);
    numberBytes[0] = value + 0;
    mix(numberWords[0]!);
    mix(numberWords[1]!);
    return mix(-3);
  }
  if (typeof value === 'bigint') throw new Unfit('holds a bigint');
  if (typeof value === 'boolean') return mix(value ? -4 : -5);
  if (typeof value !== 'object' || value === null) {
    if (value !== null && depth > 0) plain = false;
    return mix(-6);
  }
  if (depth >= LIMITS.jsonDepth) throw new Unfit(`is circular, or nested deeper than ${LIMITS.jsonDepth} levels`);
  if ('toJSON' in value && typeof value.toJSON === 'function') {
    plain = false;
    return walk(value.toJSON(), depth + 1);
  }
  if (!Array.isArray(value)) return walkObject(value, depth);
  mix(-7);
  for (const element of value) walk(element, depth + 1);
  mix(-8);
}

/** Serialises a value, refusing what JSON would lose or what is over the limits. Without `digest`, the fingerprint is empty. */
export function encodeJson(value: unknown, what: string, mostBytes: number, digest: boolean = true): Encoded {
  digesting = digest;
  high = low = 1;
  plain = true;
  budget = mostBytes;
  try {
    walk(value, 0);
    const text = (JSON.stringify(value) as string | undefined) ?? '';
    if (exceedsBytes(text, mostBytes)) throw new Unfit();
    return { text, fingerprint: digest ? fingerprint() : '', plain };
  } catch (error) {
    if (!(error instanceof Unfit)) throw error;
    throw new InvalidInputError(
      error.message
        ? `${what} ${error.message}, which JSON cannot carry. Use plain objects, arrays, strings and finite numbers.`
        : `${what} is larger than ${mostBytes} bytes as JSON. Store the bulk elsewhere and pass a reference.`,
    );
  }
}

/** Reads what {@link encodeJson} wrote. */
export function decodeJson(text: string): unknown {
  return text === '' ? undefined : JSON.parse(text);
}

/** A copy of the arrays and plain objects in a value that {@link encodeJson} has accepted. Other objects are shared. */
export function snapshotOf(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || 'toJSON' in value) return value;
  if (Array.isArray(value)) return value.map(snapshotOf);
  if (Object.getPrototypeOf(value) !== Object.prototype) return value;
  const copy: Record<string, unknown> = { ...value };
  for (const key in copy) if (typeof copy[key] === 'object') copy[key] = snapshotOf(copy[key]);
  return copy;
}
