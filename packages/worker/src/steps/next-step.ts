import type { Effect } from '@onceward/core';
import type { Doubt, StepRecord, UnknownRecord } from '@onceward/store';

/** Which handler is running, and why. Only `.on` during a replay is barred from new work. */
export type HandlerMode = 'live' | 'replay' | 'replay-handler';

/** What a step is about to do, and what its receipt says so far. */
export interface StepSituation {
  record: StepRecord | undefined;
  effect: Pick<Effect, 'policy' | 'deduplicatedFor' | 'giveUpAfter'>;
  mode: HandlerMode;
  fingerprint: string;
  /** The business key, or '' if the key follows from the delivery. */
  key: string;
  /** On Redis's clock. */
  now: number;
  /** The longest that a run started now may take. */
  timeout: number;
}

/** What a step does next: run, hand back its recorded outcome, end a replay, give up, or be held for a reason. */
export type NextStep = 'run' | 'recorded' | 'diverge' | 'give-up' | Doubt;

/** When a step without an outcome was first wanted. */
export function wantedSince(record: StepRecord | undefined): number | undefined {
  if (record?.state === 'unknown') return record.startedAt;
  return record?.state === 'not-performed' ? record.since || undefined : undefined;
}

// The stricter of the policy that the step started under and today's applies: a deploy cannot make a past try safe.
function doubtAbout(
  record: UnknownRecord,
  { effect, fingerprint, key, now, timeout }: StepSituation,
): Doubt | undefined {
  if (record.doubt) return record.doubt;
  if (record.policy === 'never' || effect.policy === 'never') return 'never-repeats';
  const windows = [record, effect]
    .filter(({ policy }) => policy === 'deduplicated')
    .map((each) => each.deduplicatedFor);
  if (windows.length === 0) return undefined;
  if (record.key !== key) return 'key-changed';
  if (record.fingerprint !== fingerprint) return 'input-changed';
  return now + timeout > record.startedAt + Math.min(...windows) ? 'window-passed' : undefined;
}

/** Whether a call runs in every try, whatever is recorded. */
export function rebuilds(mode: HandlerMode, effect: StepSituation['effect']): boolean {
  return mode !== 'live' && effect.policy === 'harmless';
}

/** Decides what a call does. Everything that keeps an effect from happening twice is decided here. */
export function nextStep(situation: StepSituation): NextStep {
  const { record, effect, mode, fingerprint, now } = situation;
  if (record?.state === 'completed' || record?.state === 'refused') {
    if (rebuilds(mode, effect)) return 'run';
    return mode !== 'live' && record.fingerprint !== fingerprint ? 'diverge' : 'recorded';
  }
  const doubt = record?.state === 'unknown' ? doubtAbout(record, situation) : undefined;
  if (doubt) return doubt;
  if (mode === 'replay' && !rebuilds(mode, effect)) return 'diverge';
  return now >= (wantedSince(record) ?? Infinity) + (effect.giveUpAfter ?? Infinity) ? 'give-up' : 'run';
}
