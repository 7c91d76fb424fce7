import { OncewardError } from '@onceward/core';
import { decodeFailure, REDACTED, type FailureRecord } from './format.ts';
import { youngList } from './young-list.ts';

const LAST_DIGITS = Array.from({ length: 100 }, (_, number) => String(number).padStart(2, '0'));

/** Events with consecutive numbers, still in the text that brought them. */
export class EventRun {
  readonly first: number;
  readonly replay: boolean;
  readonly types: readonly string[];
  readonly #text: string;
  /** Where each body starts in the text, and where one more would. */
  readonly #starts: readonly number[];
  /** The first number's hundreds as text, the hundreds after those, and its remainder. */
  readonly #high: string;
  #nextHigh: string | undefined;
  readonly #low: number;

  constructor(first: string, replay: boolean, types: readonly string[], text: string, starts: readonly number[]) {
    this.first = Number(first);
    this.replay = replay;
    this.types = types;
    this.#text = text;
    this.#starts = starts;
    this.#high = first.slice(0, -2);
    this.#low = parseInt(first.slice(-2));
  }

  /** An event's sequence number as Redis has it. Printing 16 digits is slow, and mostly only the last two differ. */
  numberAt(index: number): string {
    const low = this.#low + index;
    if (low < 100) return this.#high + LAST_DIGITS[low]!;
    return (this.#nextHigh ??= String(Number(this.#high) + 1)) + LAST_DIGITS[low - 100]!;
  }

  bodyAt(index: number): string {
    return this.#text.slice(this.#starts[index], this.#starts[index + 1]! - 1);
  }

  sizeAt(index: number): number {
    return this.#starts[index + 1]! - this.#starts[index]! - 1;
  }

  isRedactedAt(index: number): boolean {
    return this.#text[this.#starts[index + 1]! - 2] === REDACTED;
  }
}

/** A chunk from the stream. */
export class FetchedChunk {
  readonly base: string;
  /** The events that are settled already, one bit each. */
  readonly mask: number;
  readonly lanes: string[];
  readonly events: EventRun;

  constructor(base: string, mask: number, lanes: string[], events: EventRun) {
    this.base = base;
    this.mask = mask;
    this.lanes = lanes;
    this.events = events;
  }
}

/** The front of a parked lane's backlog. */
export interface FetchedLane {
  lane: string;
  failure: FailureRecord | undefined;
  runs: EventRun[];
}

/** A copy of a piece of what was fetched, to keep for longer. The piece itself would keep all the rest in memory. */
export function detached(piece: string): string {
  return [piece[0], piece.slice(1)].join('');
}

/** Where the line after the one at `from` starts, or would. */
function nextLine(text: string, from: number): number {
  return text.indexOf('\n', from) + 1 || text.length + 1;
}

/** Where each of `count` lines starts, and where one more would. */
function lineStarts(text: string, from: number, count: number): number[] {
  const starts = youngList(from);
  for (let index = 0; index < count; index++) starts.push(nextLine(text, starts[index]!));
  return starts;
}

/** Reads chunks. Neighbours often have the same line of types, and then share one list. */
export class ChunkReader {
  #typeLine = '';
  #types: string[] = [];

  /** `head` is "base observation mask". */
  read(head: string, text: string): FetchedChunk {
    const space = head.indexOf(' ');
    const base = head.slice(0, space);
    const lanesAt = nextLine(text, 0);
    const typesAt = nextLine(text, lanesAt);
    const previousAt = nextLine(text, typesAt);
    const lanes = text.slice(lanesAt, typesAt - 1).split('\t');
    const typeLine = text.slice(typesAt, previousAt - 1);
    if (typeLine !== this.#typeLine) {
      this.#typeLine = detached(typeLine);
      this.#types = this.#typeLine.split('\t');
    }
    const starts = lineStarts(text, nextLine(text, previousAt), lanes.length);
    const events = new EventRun(base, head[space + 1] === 'r', this.#types, text, starts);
    return new FetchedChunk(base, Number(head.slice(space + 3)) | 0, lanes, events);
  }
}

/** Reads a lane, its record, and for each run of events a line of "first observation types" and one for each body. */
export function readLane(text: string): FetchedLane {
  const recordAt = nextLine(text, 0);
  const runsAt = nextLine(text, recordAt);
  const runs: EventRun[] = [];
  for (let at = runsAt; at < text.length;) {
    const bodiesAt = nextLine(text, at);
    const [first = '', observation, ...types] = text.slice(at, bodiesAt - 1).split('\t');
    const starts = lineStarts(text, bodiesAt, types.length);
    const run = new EventRun(first, observation === 'r', types, text, starts);
    const missing = types.findIndex((_, index) => run.sizeAt(index) <= 0);
    if (missing >= 0) throw new OncewardError('not-found', `The body of event ${run.numberAt(missing)} is missing.`);
    runs.push(run);
    at = starts.at(-1)!;
  }
  return { lane: text.slice(0, recordAt - 1), failure: decodeFailure(text.slice(recordAt, runsAt - 1)), runs };
}
