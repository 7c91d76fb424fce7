import { idempotencyKey, mustAccountFor, type RepeatPolicy } from '@onceward/core';

/** The first letter of a step's id. Each kind has its own names; marks are the worker's and operators' own. */
export const STEP_KINDS = { call: 'c', emit: 'e', remember: 'm', receipt: 'r', mark: 'x' } as const;

/** The marks that a receipt can carry beside its steps. */
export const MARKS = { skipped: 'xskipped', diverged: 'xdiverged', crashes: 'xcrashes' } as const;

/** Why an unknown step may not simply run again. */
export type Doubt =
  | 'never-repeats'
  | 'window-passed'
  | 'input-changed'
  | 'key-changed'
  | 'not-reached'
  | 'refused-later'
  | 'result-not-recordable';

/** A step that started and has no outcome. */
export interface UnknownRecord {
  id: string;
  state: 'unknown';
  policy: RepeatPolicy;
  /** The provider's window when the step started. */
  deduplicatedFor: number;
  /** The earliest try with an unknown outcome, on Redis's clock. */
  startedAt: number;
  /** The idempotency key if it is a business key; otherwise empty, as it follows from the delivery. */
  key: string;
  doubt: Doubt | undefined;
  fingerprint: string;
  input: string;
}

/** A step with an outcome. `value` is the JSON of its result or of its terminal error. */
export interface SettledRecord {
  id: string;
  state: 'completed' | 'refused';
  fingerprint: string;
  value: string;
  key: string;
}

/** A step that is known to have done nothing. `since` is when it was first wanted, or 0 if nothing waits for it. */
export interface OpenRecord {
  id: string;
  state: 'not-performed';
  since: number;
}

/** One step of a receipt. */
export type StepRecord = UnknownRecord | SettledRecord | OpenRecord;

// No name and no JSON holds a control character. Redaction keeps a record up to its state's letter.
const SEPARATOR = '\u001f';

let lastClaim: Omit<UnknownRecord, 'state' | 'fingerprint' | 'input'> | undefined;
let lastHead = '';

// Claims come in crowds that differ only in their input.
function headOfClaim({ id, policy, deduplicatedFor, startedAt, key, doubt }: UnknownRecord): string {
  const same =
    lastClaim?.startedAt === startedAt &&
    lastClaim.id === id &&
    lastClaim.policy === policy &&
    lastClaim.deduplicatedFor === deduplicatedFor &&
    lastClaim.key === key &&
    lastClaim.doubt === doubt;
  if (same) return lastHead;
  lastClaim = { id, policy, deduplicatedFor, startedAt, key, doubt };
  return (lastHead = [id, `U${policy}`, deduplicatedFor, startedAt, key, doubt ?? '', ''].join(SEPARATOR));
}

/** A step as it is stored. */
export function encodeStep(step: StepRecord): string {
  if (step.state === 'not-performed') return `${step.id}\u001fN${step.since}`;
  if (step.state === 'unknown') {
    return `${headOfClaim(step)}${step.fingerprint}\u001f${step.input}`;
  }
  const text =
    step.id + (step.state === 'completed' ? '\u001fD' : '\u001fT') + step.fingerprint + SEPARATOR + step.value;
  return step.key ? `${text}\u001f${step.key}` : text;
}

/** A stored step with everything but its id and state removed. */
export function stripStep(text: string): string {
  return text.slice(0, text.indexOf(SEPARATOR) + 2);
}

/** Reads a stored step. A redacted one has empty fields. */
export function decodeStep(text: string): StepRecord {
  const parts = text.split(SEPARATOR);
  const id = parts[0]!;
  const letter = parts[1]?.[0];
  const first = parts[1]?.slice(1) ?? '';
  if (letter === 'N') return { id, state: 'not-performed', since: Number(first) };
  if (letter !== 'U') {
    const state = letter === 'D' ? 'completed' : 'refused';
    return { id, state, fingerprint: first, value: parts[2] ?? '', key: parts[3] ?? '' };
  }
  const [, , deduplicatedFor = 0, startedAt = 0, key = '', doubt, fingerprint = '', input = ''] = parts;
  return {
    id,
    state: 'unknown',
    policy: first as RepeatPolicy,
    deduplicatedFor: Number(deduplicatedFor),
    startedAt: Number(startedAt),
    key,
    doubt: (doubt || undefined) as Doubt | undefined,
    fingerprint,
    input,
  };
}

/** Where a delivery's step is stored. */
export function stepField(sequenceNumber: string, index: number): string {
  return index === 0 ? sequenceNumber : `${sequenceNumber}.${index}`;
}

/** Reads "field, tab, step" lines into each delivery's stored steps, by sequence number. */
export function parseReceipts(lines: string): Map<string, string[]> {
  const receipts = new Map<string, string[]>();
  for (const line of lines === '' ? [] : lines.split('\n')) {
    const tab = line.indexOf('\t');
    const field = line.slice(0, tab);
    const dot = field.indexOf('.');
    if (dot < 0) receipts.set(field, [line.slice(tab + 1)]);
    else receipts.get(field.slice(0, dot))!.push(line.slice(tab + 1));
  }
  return receipts;
}

/** A mark that is set. */
export function markRecord(id: string): SettledRecord {
  return { id, state: 'completed', fingerprint: '', value: '', key: '' };
}

/** Whether a receipt carries a mark. */
export function hasMark(steps: readonly StepRecord[], id: string): boolean {
  return steps.some((step) => step.id === id && step.state === 'completed');
}

/** Whether a step's outcome is unknown, and has to be known before its delivery can finish. */
export function isUnaccounted(step: StepRecord): step is UnknownRecord {
  return step.state === 'unknown' && (mustAccountFor(step.policy) || step.doubt !== undefined);
}

/** Whether a step must not run again without a word from the provider or an operator. */
export function isInDoubt(step: StepRecord): step is UnknownRecord {
  return step.state === 'unknown' && (step.policy === 'never' || step.doubt !== undefined);
}

/** The idempotency key that a recorded call was given. */
export function keyOfStep(deliveryId: string, step: StepRecord): string {
  return (step.state !== 'not-performed' && step.key) || idempotencyKey(deliveryId, step.id.slice(1));
}
