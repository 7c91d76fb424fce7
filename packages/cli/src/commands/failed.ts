import { Option, type Command } from 'commander';
import type { Client, FailedPartition, FailureState, UnknownStep } from '@onceward/client';
import { DEFAULT_NAMESPACE, describe, FAILURE_STATES, OncewardError } from '@onceward/core';
import { limitOption, operatorCommand, withClient, type OperatorOptions } from '../operator.ts';
import { withExamples } from '../options.ts';
import { show, showList } from '../terminal/output.ts';
import { clip, count, inline, plural, shellWord, span, table } from '../terminal/text.ts';

interface FailedOptions extends OperatorOptions {
  state?: FailureState;
  groups?: boolean;
  limit?: number;
}

/** The failure that holds a partition. It throws if there is none. */
export async function failureOf(client: Client, reactor: string, partition: string): Promise<FailedPartition> {
  const failure = await client.failedPartition(reactor, partition);
  if (failure) return failure;
  throw new OncewardError(
    'not-found',
    `Partition ${describe(partition)} has not failed for ${reactor}. ` +
      `\`onceward failed ${reactor}\` lists those that have; give --namespace for one outside the default.`,
  );
}

/** What an operator needs to look a step up at the provider. */
export function describeUnknownStep({ step, key, input, startedAt, reason }: UnknownStep): string[] {
  return [
    `Step ${step} started at ${startedAt.toISOString()} and its outcome is unknown (${reason}).`,
    `  key    ${key}`,
    `  input  ${clip(inline(input), 1000)}`,
  ];
}

/** The commands that can release a partition, ready to paste. */
function remedies(reactor: string, failure: FailedPartition, { store, redis }: OperatorOptions): string[] {
  const { namespace, partition, sequenceNumber, state, unknownSteps } = failure;
  const scope = [
    // Left out, the pasted command would go to REDIS_URL. The URL itself may hold a password.
    ...(redis ? ['--redis', '<the same URL>'] : []),
    ...(store ? ['--store', store] : []),
    ...(namespace === DEFAULT_NAMESPACE ? [] : ['--namespace', namespace]),
  ];
  const line = (verb: string, ...flags: string[]): string => {
    const words = partition.startsWith('-')
      ? [...scope, ...flags, '--', reactor, partition]
      : [reactor, partition, ...scope, ...flags];
    return `  onceward ${verb} ${words.map(shellWord).join(' ')}`;
  };
  const event = ['--sequence-number', String(sequenceNumber)];
  if (state !== 'in-doubt') {
    return ['Fix the cause and retry, or pass over the event:', line('retry'), line('skip', ...event)];
  }
  const step = unknownSteps.length > 1 ? [...event, '--step', unknownSteps[0]!.step] : event;
  return [
    'Look the key up at the provider, then say what happened:',
    line('resolve', ...step, '--performed', '--result', '<what the effect returns, as JSON>'),
    line('resolve', ...step, '--not-performed'),
  ];
}

function describeFailure(reactor: string, failure: FailedPartition, options: OperatorOptions): string[] {
  return [
    ...table([
      ['Partition', failure.partition],
      ['Namespace', failure.namespace],
      ['State', failure.state],
      [
        'Event',
        `${failure.sequenceNumber} (${failure.observation}), with ${plural(failure.waiting, 'event')} behind it`,
      ],
      ['Attempts', `${failure.attempts} since ${failure.since.toISOString()}`],
      ...(failure.retryAt ? [['Next try', failure.retryAt.toISOString()]] : []),
      ...failure.error.split('\n').map((line, index) => [index === 0 ? 'Error' : '', line]),
    ]),
    ...failure.unknownSteps.flatMap((step) => ['', ...describeUnknownStep(step)]),
    '',
    ...remedies(reactor, failure, options),
  ];
}

async function* failures(
  client: Client,
  reactors: string[],
  state: FailureState | undefined,
): AsyncGenerator<FailedPartition & { reactor: string }> {
  for (const reactor of reactors) {
    for await (const failure of client.failedPartitions(reactor)) {
      if (!state || failure.state === state) yield { reactor, ...failure };
    }
  }
}

async function listGroups(client: Client, reactors: string[], options: FailedOptions): Promise<void> {
  const groups = [];
  for (const reactor of reactors) {
    for (const group of await client.failureGroups(reactor)) {
      if (!options.state || group.state === options.state) groups.push({ reactor, ...group });
    }
  }
  groups.sort(
    (a, b) => FAILURE_STATES.indexOf(a.state) - FAILURE_STATES.indexOf(b.state) || b.partitions - a.partitions,
  );
  await showList(options, groups, {
    headings: ['REACTOR', 'STATE', 'PARTITIONS', 'ERROR'],
    row: ({ reactor, state, partitions, error }) => [reactor, state, count(partitions), clip(error, 120)],
    none: 'No failed partitions.',
  });
}

async function listFailures(client: Client, reactors: string[], options: FailedOptions): Promise<void> {
  await showList(options, failures(client, reactors, options.state), {
    headings: ['REACTOR', 'NAMESPACE', 'PARTITION', 'STATE', 'EVENT', 'FOR', 'ATTEMPTS', 'WAITING', 'ERROR'],
    row: (failure) => [
      failure.reactor,
      failure.namespace,
      failure.partition,
      failure.state,
      String(failure.sequenceNumber),
      span(Date.now() - failure.since.getTime()),
      count(failure.attempts),
      count(failure.waiting),
      clip(failure.error, 80),
    ],
    none: 'No failed partitions.',
  });
}

/** Adds `onceward failed`. */
export function registerFailed(program: Command): void {
  const command = operatorCommand(program, 'failed [reactor] [partition]', 'List failed partitions, or explain one')
    .addOption(new Option('--state <state>', 'list only those in this state').choices(FAILURE_STATES))
    .option('--groups', 'count them by error instead of listing them')
    .addOption(limitOption())
    .action((reactor: string | undefined, partition: string | undefined, options: FailedOptions) =>
      withClient(options, async (client) => {
        if (reactor !== undefined && partition !== undefined) {
          const failure = await failureOf(client, reactor, partition);
          return show(options, { reactor, ...failure }, () => describeFailure(reactor, failure, options));
        }
        const reactors = reactor === undefined ? (await client.status()).reactors.map(({ name }) => name) : [reactor];
        return (options.groups ? listGroups : listFailures)(client, reactors, options);
      }),
    );
  withExamples(
    command,
    'onceward failed --groups',
    'onceward failed billing --state in-doubt',
    'onceward failed billing order-1',
  );
}
