import { encodeFailure, type FailureRecord } from './format.ts';
import { stripStep } from './receipt.ts';
import { youngList } from './young-list.ts';

/** A change to one lane's place in Redis. */
export type LaneChange =
  /** Diverts the lane's later events to the backlog: `park` while the owner holds it, `visit` when it does not. */
  | { action: 'park' | 'visit'; lane: string }
  /** Clears the failure of an event that has now finished. */
  | { action: 'recover'; lane: string; numbers: string }
  /** Hands a parked lane back, to be fetched again after `delay`. */
  | { action: 'release'; lane: string; delay: number }
  | { action: 'fail'; lane: string; delay: number; failure: FailureRecord }
  /** Records a result that came after its try gave the lane up. */
  | { action: 'late'; lane: string; field: string; claim: string; result: string };

function detailOf(change: LaneChange): string | number {
  if (change.action === 'fail') return `${Math.ceil(change.delay)}\t${encodeFailure(change.failure)}`;
  if (change.action === 'late') return `${change.field}\t${change.claim}\t${change.result}`;
  if (change.action === 'release') return Math.ceil(change.delay);
  return 'numbers' in change ? change.numbers : '';
}

// Lua takes fewer than 8,000 values at once. The page is even, so field and value stay together.
const PAGE = 4000;

/** What happens to an event's place in a backlog. Redis applies them in this order, and before lane changes. */
const BACKLOG_CHANGES = ['add', 'add-replay', 'finish', 'finish-replay'] as const;
type BacklogChange = (typeof BACKLOG_CHANGES)[number];

/** Adds a list as Lua's `next_list` takes it, once the words are joined. No name or JSON holds a zero byte. */
function addList(words: string[], name: string, items: readonly string[]): void {
  for (let index = 0; index < items.length; index++) {
    if (index % PAGE === 0) words.push(name, String(Math.min(PAGE, items.length - index)));
    words.push(items[index]!);
  }
}

function joinWords(words: string[]): string {
  return words.push('') === 1 ? '' : words.join('\0');
}

/** Something that waits for a batch. It is told one outcome, once. */
export interface Waiter {
  /** The batch is on its way, so work done now delays nothing. It must not throw. */
  sent?(): void;
  recorded(): void;
  fail(error: unknown): void;
}

/** Everything that an owner records in one round trip. */
export class WriteBatch {
  laneChanges: LaneChange[] = [];
  waiters: Waiter[] = youngList();
  finished = 0;
  diverged = 0;
  /** Whether an effect will start on the strength of this batch. */
  claims = false;
  /** Fields and steps, alternating. */
  #steps: string[] = youngList();
  /** The fields that must not exist yet. */
  #newFields: string[] = youngList();
  /** By base, which events of a chunk are settled; -1 once all are. */
  #masks: Map<string, number> | undefined;
  #backlog: Record<BacklogChange, string[]> | undefined;

  writeStep(field: string, step: string, isNew: boolean): void {
    if (isNew) this.#newFields.push(field);
    this.#steps.push(field, step);
  }

  /** Says which events of a chunk are settled, or with -1 that all are. */
  settleChunk(base: string, mask: number): void {
    (this.#masks ??= new Map()).set(base, mask);
  }

  /** Moves an event into its lane's backlog, or finishes one that is there. */
  changeBacklog(change: BacklogChange, lane: string, number: string): void {
    const members = this.#membersTo(change);
    if (change === 'add' || change === 'add-replay') members.push('0');
    members.push(`${lane}\t${number}`);
  }

  /** Takes over a later batch's writes, after Redis refused this one. */
  absorb(later: WriteBatch): void {
    this.#steps = this.#steps.concat(later.#steps);
    this.#newFields = this.#newFields.concat(later.#newFields);
    for (const [base, mask] of later.#masks ?? []) this.settleChunk(base, mask);
    for (const change of BACKLOG_CHANGES) {
      for (const item of later.#backlog?.[change] ?? []) this.#membersTo(change).push(item);
    }
    this.laneChanges = this.laneChanges.concat(later.laneChanges);
    this.waiters = this.waiters.concat(later.waiters);
    this.finished += later.finished;
    this.diverged += later.diverged;
    this.claims ||= later.claims;
  }

  /** Removes what would put the data of redacted events back into Redis. */
  strip(redacted: ReadonlySet<number>): void {
    const steps = this.#steps;
    for (let index = 0; index < steps.length; index += 2) {
      if (redacted.has(parseInt(steps[index]!))) steps[index + 1] = stripStep(steps[index + 1]!);
    }
    this.laneChanges = this.laneChanges.map((change) =>
      change.action === 'fail' && redacted.has(change.failure.sequenceNumber)
        ? { action: 'release', lane: change.lane, delay: 0 }
        : change,
    );
  }

  /** The steps as one argument: ioredis's cost is per argument. */
  packSteps(): string {
    const words: string[] = [];
    addList(words, 'absent', this.#newFields);
    addList(words, 'steps', this.#steps);
    return joinWords(words);
  }

  /** What was finished or moved to a backlog, as one argument. */
  packProgress(): string {
    const words: string[] = [];
    if (this.finished > 0) addList(words, 'count', ['finished', String(this.finished)]);
    if (this.diverged > 0) addList(words, 'count', ['diverged', String(this.diverged)]);
    if (this.#masks) {
      const partly: string[] = [];
      const settled: string[] = [];
      this.#masks.forEach((mask, base) => (mask < 0 ? settled.push(base) : partly.push(base, String(mask))));
      addList(words, 'masks', partly);
      addList(words, 'settled', settled);
    }
    if (this.#backlog) for (const change of BACKLOG_CHANGES) addList(words, change, this.#backlog[change]);
    return joinWords(words);
  }

  packLaneChanges(): string {
    return this.laneChanges.map((change) => `${change.action}\t${change.lane}\t${detailOf(change)}`).join('\n');
  }

  #membersTo(change: BacklogChange): string[] {
    return (this.#backlog ??= { add: [], 'add-replay': [], finish: [], 'finish-replay': [] })[change];
  }
}
