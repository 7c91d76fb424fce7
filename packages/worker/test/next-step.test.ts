import { expect, test } from 'vitest';
import { nextStep, type NextStep, type StepSituation } from '../src/steps/next-step.ts';

const effectOf = (policy, more = {}) => ({ policy, deduplicatedFor: 0, giveUpAfter: undefined, ...more });
const never = effectOf('never');
const harmless = effectOf('harmless');
const accepted = effectOf('accepted');
const transactional = effectOf('transactional');
const deduplicated = effectOf('deduplicated', { deduplicatedFor: 1000 });
const longer = effectOf('deduplicated', { deduplicatedFor: 9000 });
const impatient = effectOf('accepted', { giveUpAfter: 500 });

const base = { id: 'cpay', fingerprint: 'same', key: '' };
const completed = { ...base, state: 'completed', value: '1' } as const;
const refused = { ...base, state: 'refused', value: '{}' } as const;
const notPerformed = { id: 'cpay', state: 'not-performed', since: 0 } as const;
const unknown = ({ policy, deduplicatedFor }, doubt?) =>
  ({ ...base, state: 'unknown', policy, deduplicatedFor, startedAt: 0, doubt, input: '1' }) as const;

type Row = [string, StepSituation['record'], StepSituation['effect'], Partial<StepSituation>, NextStep];
const changed = { fingerprint: 'other' };
const replay = { mode: 'replay' } as const;
const onReplay = { mode: 'replay-handler' } as const;

test.for<Row>([
  ['a new step runs', undefined, never, {}, 'run'],
  ['a completed step does not', completed, harmless, {}, 'recorded'],
  ['nor with other input', completed, deduplicated, changed, 'recorded'],
  ['nor after its window', completed, deduplicated, { now: 1e9 }, 'recorded'],
  ['a refusal stands', refused, accepted, {}, 'recorded'],
  ['what was not performed runs under any policy', notPerformed, never, { ...changed, now: 1e9 }, 'run'],

  ['an unknown never step is held', unknown(never), never, {}, 'never-repeats'],
  ['an unknown harmless step runs', unknown(harmless), harmless, { ...changed, now: 1e9 }, 'run'],
  ['an unknown accepted step runs', unknown(accepted), accepted, changed, 'run'],
  ['an unknown transaction runs', unknown(transactional), transactional, { now: 1e9 }, 'run'],
  ['a deduplicated step runs if it can end in its window', unknown(deduplicated), deduplicated, { now: 900 }, 'run'],
  ['and is held if it could end after', unknown(deduplicated), deduplicated, { now: 901 }, 'window-passed'],
  ['or if its input changed', unknown(deduplicated), deduplicated, changed, 'input-changed'],
  ['or its key', unknown(deduplicated), deduplicated, { key: 'new' }, 'key-changed'],
  ['a recorded doubt stays', unknown(accepted, 'result-not-recordable'), accepted, {}, 'result-not-recordable'],

  ['a deploy cannot relax never', unknown(never), harmless, {}, 'never-repeats'],
  ['a deploy can tighten to never', unknown(accepted), never, {}, 'never-repeats'],
  ['a deploy cannot lengthen a window', unknown(deduplicated), longer, { now: 2000 }, 'window-passed'],
  ['a deploy can shorten one', unknown(longer), deduplicated, { now: 2000 }, 'window-passed'],
  ['a deploy cannot drop one', unknown(deduplicated), accepted, { now: 2000 }, 'window-passed'],

  ['a step runs until it gives up', unknown(impatient), impatient, { now: 499 }, 'run'],
  ['counted from its first unknown try', unknown(impatient), impatient, { now: 500 }, 'give-up'],
  ['or from when it first waited', { ...notPerformed, since: 100 }, impatient, { now: 600 }, 'give-up'],
  ['and no sooner', { ...notPerformed, since: 100 }, impatient, { now: 599 }, 'run'],
  ['a wait that has ended does not count', { ...notPerformed, since: 0 }, impatient, { now: 1e9 }, 'run'],
  ['a new step does not give up', undefined, impatient, { now: 1e9 }, 'run'],
  ['giving up hides no doubt', unknown(never), impatient, { now: 500 }, 'never-repeats'],

  ['a replay runs a harmless step again', completed, harmless, { ...replay, ...changed }, 'run'],
  ['and a new harmless one', undefined, harmless, replay, 'run'],
  ['a replay gets other results from the receipt', completed, accepted, replay, 'recorded'],
  ['and refusals', refused, never, replay, 'recorded'],
  ['a replay with other input diverges', completed, deduplicated, { ...replay, ...changed }, 'diverge'],
  ['a replay starts no new step', undefined, accepted, replay, 'diverge'],
  ['nor a transaction', undefined, transactional, replay, 'diverge'],
  ['nor one that was not performed', notPerformed, never, replay, 'diverge'],
  ['nor an unknown one', unknown(deduplicated), deduplicated, replay, 'diverge'],
  ['onReplay starts new steps', undefined, never, onReplay, 'run'],
  ['but each only once', completed, never, onReplay, 'recorded'],
  ['and is held like any other', unknown(never), never, onReplay, 'never-repeats'],
])('%s', ([, record, effect, change, expected]) => {
  const usual = { mode: 'live', fingerprint: 'same', key: '', now: 10, timeout: 100 } as const;
  expect(nextStep({ record, effect, ...usual, ...change })).toBe(expected);
});
