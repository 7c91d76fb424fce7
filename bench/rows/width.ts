import type { Contender } from '../trials/trial.ts';
import { ONCEWARD, type Row } from './row.ts';

const MIB = 1024 * 1024;

function alone(name: string, title: string, contender: Contender, lines: Row['lines'] = [{}]): Row {
  return { name, title, contenders: { [ONCEWARD]: contender }, lines };
}

function drainOf(name: string, title: string, workload: Contender['workload'], more?: Partial<Contender>): Row {
  return alone(name, `Drain, ${title}`, { trial: 'drain', workload, ...more });
}

function sized(name: string, size: string, bytes: number): Row {
  const contender: Contender = { trial: 'drain', workload: { bytes }, mostEvents: (512 * MIB) / bytes };
  return alone(name, `Drain, events of ${size}`, contender, [{}, { label: 'data', metric: 'megabytes', unit: 'MB/s' }]);
}

function idleWith(name: string, title: string, reactors: number): Row {
  return alone(
    name,
    `An idle worker and coordinator, ${title}`,
    { trial: 'idle', events: 3000, cold: true, workload: { reactors } },
    [
      { label: 'Redis commands, with those inside scripts', metric: 'commands', unit: 'a second' },
      { label: 'Redis CPU', metric: 'redisLoad', unit: '% of a core' },
      { label: 'Node CPU', metric: 'nodeLoad', unit: '% of a core' },
    ],
  );
}

/** Onceward alone, with one thing changed at a time, to find cliffs. */
export const widthRows: Row[] = [
  drainOf('standard', 'the standard workload', {}),
  sized('events-50b', '50 B', 50),
  sized('events-30kb', '30 KB', 30_000),
  sized('events-1mib', '1 MiB', MIB),
  drainOf('partitions-1', '1 partition', { partitions: 1 }),
  drainOf('partitions-100', '100 partitions', { partitions: 100 }),
  drainOf('partitions-million', 'a million partitions', { partitions: 1e6 }, { events: 1e6 }),
  drainOf('zipf', '10,000 partitions with Zipf skew', { partitions: 10_000, skewed: true }),
  drainOf('bursts', 'bursts of 16 events for one partition', { partitions: 100_000, burst: 16 }),
  drainOf('zod', 'a zod schema', { schema: true }),
  drainOf('five-steps', 'five steps per event', { steps: 5 }),
  alone('reactors-50', 'Drain, 50 reactors', { trial: 'drain', workload: { reactors: 50 }, events: 5000 }, [
    { unit: 'deliveries/s' },
  ]),
  drainOf('namespaces-2000', '2,000 namespaces', { namespaces: 2000, partitions: 2000 }),
  idleWith('idle', '1 reactor', 1),
  idleWith('idle-50', '50 reactors', 50),
  alone('append-command', 'The `append` command, start-up included', {
    trial: 'appendCommand',
    events: 200_000,
    cold: true,
  }),
  alone('api-single', 'HTTP API, single appends from 256 callers', { trial: 'apiSingle', events: 15_000, cold: true }),
  alone('api-bulk', 'HTTP API, batches of 1,000', { trial: 'apiBulk', events: 150_000, cold: true }),
  alone(
    'report-commands',
    'A million events and 10,000 failed partitions',
    { trial: 'reportCommands', events: 1e6, cold: true },
    [
      { label: '`status`', metric: 'status', unit: 'ms' },
      { label: '`failed`', metric: 'failed', unit: 'ms' },
      { label: '`failed --json`, which lists all', metric: 'failedAll', unit: 'ms' },
    ],
  ),
  alone('start-up', 'The start-up of the command', { trial: 'startUp', events: 1, cold: true }, [
    { metric: 'command', unit: 'ms', against: { name: 'Node alone', metric: 'bareNode' } },
  ]),
];
