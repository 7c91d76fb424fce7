import {
  checkName,
  checkOptions,
  checkText,
  DEFAULT_SEQUENCE,
  describe,
  encodeEvent,
  InvalidInputError,
  LIMITS,
  OncewardError,
  toMilliseconds,
  type Duration,
  type Encoded,
  type EventInput,
  type EventType,
} from '@onceward/core';
import { currentTrace } from '@onceward/monitor';
import {
  encodeBody,
  keyDigest,
  laneOf,
  type Append,
  type Appender,
  type AppendListener,
  type AppendOutcome,
  type Log,
  type Store,
} from '@onceward/store';
import type { AppendResult } from './reports.ts';

interface SharedOptions {
  /** Default `'log'`. */
  sequence?: string | undefined;
  /** How long keys are remembered. Default 7 days. */
  deduplicatedFor?: Duration | undefined;
  correlationId?: string | undefined;
}

/** Options that apply to a whole `appendMany`. */
export interface AppendManyOptions extends SharedOptions {
  /** Checks the events and their keys, appends nothing, and returns no results. */
  checkOnly?: boolean | undefined;
}

/** Options of `append`. */
export interface AppendOptions extends SharedOptions {
  /** The same key for the same partition returns the first result, and appends nothing. */
  idempotencyKey?: string | undefined;
}

/** One event of an `appendMany`. */
export interface NewEvent<E extends EventType = EventType> {
  partition: string;
  event: E;
  data: EventInput<E>;
  idempotencyKey?: string | undefined;
  correlationId?: string | undefined;
}

const SHARED_OPTIONS = ['sequence', 'deduplicatedFor', 'correlationId'];
const MANY_OPTIONS = [...SHARED_OPTIONS, 'checkOnly'];
const APPEND_OPTIONS = [...SHARED_OPTIONS, 'idempotencyKey'];
const EVENT_FIELDS = ['partition', 'event', 'data', 'idempotencyKey', 'correlationId'];
const WEEK = 7 * 24 * 3_600_000;

function keyConflict(position: number, count: number): OncewardError {
  const which = count > 1 ? `Event ${position + 1}: the` : 'The';
  return new OncewardError(
    'conflict',
    `${which} idempotencyKey was used for this partition with another type or other data. Use a new key for a new event.`,
  );
}

/** One call's events, from their check to their results. */
class Request implements AppendListener {
  readonly appends: Append[] = [];
  readonly sequence: string;
  readonly #results: AppendResult[] = [];
  readonly #namespace: string;
  readonly #keptFor: number;
  readonly #correlationId: string | undefined;
  readonly #trace = currentTrace();
  readonly #resolve: (results: AppendResult[]) => void;
  readonly fail: (error: unknown) => void;
  #unsettled = 0;
  #bytes = 0;

  constructor(
    namespace: string,
    options: AppendManyOptions,
    resolve: (results: AppendResult[]) => void,
    fail: (error: unknown) => void,
  ) {
    const { sequence = DEFAULT_SEQUENCE, deduplicatedFor } = options;
    this.sequence = sequence === DEFAULT_SEQUENCE ? sequence : checkName(sequence, 'sequence');
    this.#namespace = namespace;
    this.#keptFor = deduplicatedFor === undefined ? WEEK : toMilliseconds(deduplicatedFor, 'deduplicatedFor');
    this.#correlationId = options.correlationId;
    this.#resolve = resolve;
    this.fail = fail;
  }

  /** Checks an event and serialises it as it is now. Returns a promise if its schema is asynchronous. */
  add({
    partition,
    event,
    data,
    idempotencyKey,
    correlationId = this.#correlationId,
  }: NewEvent): Promise<void> | undefined {
    const lane = laneOf(this.#namespace, checkText(partition, 'partition'));
    const key = idempotencyKey === undefined ? '' : keyDigest(lane, checkText(idempotencyKey, 'idempotencyKey'));
    if (correlationId !== undefined) checkText(correlationId, 'correlationId', LIMITS.noteBytes);
    const encoding = encodeEvent(event, data, key !== '');
    const append: Append = {
      lane,
      type: event.name,
      body: '',
      condition: undefined,
      listener: this,
      position: this.#unsettled++,
    };
    this.appends.push(append);
    if (encoding instanceof Promise) return encoding.then((encoded) => this.#fill(append, encoded, key, correlationId));
    return this.#fill(append, encoding, key, correlationId);
  }

  #fill(append: Append, { text, fingerprint }: Encoded, key: string, correlationId: string = ''): undefined {
    if ((this.#bytes += text.length) > LIMITS.batchBytes) {
      throw new InvalidInputError(`One call can append ${LIMITS.batchBytes} bytes. Split it into several.`);
    }
    append.body = encodeBody({ correlationId, causationId: '', trace: this.#trace, key }, text);
    if (!key) return;
    append.condition = {
      key,
      fingerprint: `${append.type}:${fingerprint}`,
      keptFor: this.#keptFor,
      notAfter: 0,
      after: 0,
    };
  }

  settle(position: number, outcome: AppendOutcome): void {
    // It sets no deadline, so it cannot be late.
    if (typeof outcome === 'string') return this.fail(keyConflict(position, this.appends.length));
    this.#results[position] = outcome;
    if (--this.#unsettled === 0) this.#resolve(this.#results);
  }
}

// Several shards cannot be written atomically, so a key that would be refused is looked for before any is.
async function refuseConflicts(log: Log, appends: Append[]): Promise<void> {
  const byAppender = new Map<Appender, Append[]>();
  const fingerprints = new Map<string, string>();
  for (const append of appends) {
    if (!append.condition) continue;
    const { key, fingerprint } = append.condition;
    if ((fingerprints.get(key) ?? fingerprint) !== fingerprint) throw keyConflict(append.position, appends.length);
    fingerprints.set(key, fingerprint);
    const appender = log.appenderOf(append.lane);
    (byAppender.get(appender) ?? byAppender.set(appender, []).get(appender)!).push(append);
  }
  await Promise.all(
    [...byAppender].map(async ([appender, keyed]) => {
      const stored = await appender.fingerprints(keyed.map(({ condition }) => condition!.key));
      const conflict = keyed.find(({ condition }, index) => stored[index] && stored[index] !== condition!.fingerprint);
      if (conflict) throw keyConflict(conflict.position, appends.length);
    }),
  );
}

function atPosition(error: unknown, position: number): unknown {
  return error instanceof InvalidInputError ? new InvalidInputError(`Event ${position + 1}: ${error.message}`) : error;
}

/** Checks events and hands them to their shards in call order, even when a check has to be awaited. */
export class Producer {
  readonly #store: Store;
  /** The last call that could not be handed over at once. Later ones queue behind it. */
  #lastWaiting: Promise<void> | undefined;
  #closed = false;

  constructor(store: Store) {
    this.#store = store;
  }

  append(
    namespace: string,
    partition: string,
    event: EventType,
    data: unknown,
    options: AppendOptions,
  ): Promise<AppendResult> {
    return new Promise((resolve, reject) => {
      checkOptions(options, 'append', APPEND_OPTIONS);
      const request = new Request(namespace, options, ([result]) => resolve(result!), reject);
      this.#submit(request, request.add({ partition, event, data, idempotencyKey: options.idempotencyKey }));
    });
  }

  appendMany(namespace: string, events: readonly NewEvent[], options: AppendManyOptions): Promise<AppendResult[]> {
    return new Promise((resolve, reject) => {
      checkOptions(options, 'appendMany', MANY_OPTIONS);
      if (!Array.isArray(events))
        throw new InvalidInputError(`appendMany takes an array of events. Got ${describe(events)}.`);
      if (events.length > LIMITS.batchEvents) {
        throw new InvalidInputError(
          `One call can append ${LIMITS.batchEvents} events, not ${events.length}. Split it into several.`,
        );
      }
      const request = new Request(namespace, options, resolve, reject);
      if (events.length === 0) return resolve([]);
      const checks: Promise<void>[] = [];
      for (const [position, event] of (events as readonly NewEvent[]).entries()) {
        try {
          checkOptions(event, 'An event', EVENT_FIELDS);
          const check = request.add(event)?.catch((error: unknown) => Promise.reject(atPosition(error, position)));
          if (check) checks.push(check);
        } catch (error) {
          void Promise.allSettled(checks);
          throw atPosition(error, position);
        }
      }
      const checked = checks.length > 0 ? Promise.all(checks) : undefined;
      if (options.checkOnly) this.#prepare(request, checked, true).then(() => resolve([]), reject);
      else this.#submit(request, checked);
    });
  }

  /** Resolves once every append so far has its outcome. */
  async drained(): Promise<void> {
    await this.#lastWaiting;
    await this.#store.drained();
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.drained();
  }

  async #prepare(
    { sequence, appends }: Request,
    checks: Promise<unknown> | undefined,
    lookUpKeys: boolean,
  ): Promise<Log> {
    await checks;
    const log = await this.#store.openLog(sequence);
    if (lookUpKeys) await refuseConflicts(log, appends);
    return log;
  }

  #submit(request: Request, checks: Promise<unknown> | undefined): void {
    checks?.catch(request.fail);
    if (this.#closed) throw new OncewardError('closed', 'The client is closed.');
    const { appends, sequence } = request;
    const push = (log: Log): void => {
      for (const append of appends) log.appenderOf(append.lane).push(append);
    };
    const lookUpKeys = appends.length > 1 && (checks !== undefined || appends.some(({ condition }) => condition));
    const open = checks || this.#lastWaiting || lookUpKeys ? undefined : this.#store.openLog(sequence);
    if (open && !(open instanceof Promise)) return push(open);

    const prepared = this.#prepare(request, checks, lookUpKeys);
    prepared.catch(request.fail);
    const waiting: Promise<void> = (this.#lastWaiting ?? Promise.resolve())
      .then(() => prepared.then(push, () => {}))
      .then(() => void (this.#lastWaiting === waiting && (this.#lastWaiting = undefined)));
    this.#lastWaiting = waiting;
  }
}
