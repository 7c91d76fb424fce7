import { decodeFailure, REDACTED, type FailureRecord } from './format.ts';

const LAST_DIGITS = Array.from({ length: 100 }, (_, number) => String(number).padStart(2, '0'));

/**
 * Events with consecutive numbers, still in the text that brought them. This is a class because V8 would put literals
 * that live so long in its old space, where even dead ones keep their text from being collected.
 */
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
export interface FetchedChunk {
  base: string;
  /** The events that are settled already, one bit each. */
  mask: number;
  lanes: string[];
  events: EventRun;
}

/** The front of a parked lane's backlog. Each event is a run of its own. */
export interface FetchedLane {
  lane: string;
  failure: FailureRecord | undefined;
  events: EventRun[];
}

/** A copy of a piece of what was fetched, to keep for longer. The piece itself would keep all the rest in memory. */
export function detached(piece: string): string {
  return [piece[0], piece.slice(1)].join('');
}

/** Where the line after the one at `from` starts, or would. */
function nextLine(text: string, from: number): number {
  return text.indexOf('\n', from) + 1 || text.length + 1;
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
    const starts = [nextLine(text, previousAt)];
    for (let index = 0; index < lanes.length; index++) starts.push(nextLine(text, starts[index]!));
    const events = new EventRun(base, head[space + 1] === 'r', this.#types, text, starts);
    return { base, mask: Number(head.slice(space + 3)) | 0, lanes, events };
  }
}

/** Reads a lane, its record, and for each event a line of "number observation type" and one with its body. */
export function readLane(text: string): FetchedLane {
  const [lane = '', record = '', ...lines] = text.split('\n');
  const events: EventRun[] = [];
  for (let index = 0; index < lines.length; index += 2) {
    const head = lines[index]!;
    const body = lines[index + 1]!;
    const tab = head.indexOf('\t');
    events.push(
      new EventRun(head.slice(0, tab), head[tab + 1] === 'r', [head.slice(tab + 3)], body, [0, body.length + 1]),
    );
  }
  return { lane, failure: decodeFailure(record), events };
}
