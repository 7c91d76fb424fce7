import type { Command } from 'commander';
import type { ReactorStatus, StoreStatus } from '@onceward/client';
import { describeLoss } from '../diagnosis.ts';
import { showStoreReport, storeReportCommand, withClient, type OperatorOptions } from '../operator.ts';
import { withExamples } from '../options.ts';
import { count, plural, span, table } from '../terminal/text.ts';

function reactorRow({ name, paused, replay, shards, failed, ...reactor }: ReactorStatus): string[] {
  const replaying = replay?.running ? `replaying ${count(replay.done)}/${count(replay.total)}` : undefined;
  return [
    name,
    paused ? 'paused' : (replaying ?? 'active'),
    `${shards.filter(({ owner }) => owner !== undefined).length}/${shards.length}`,
    count(reactor.finished),
    reactor.lagEvents === 0 ? '0' : `${count(reactor.lagEvents)} (${span(reactor.lagSeconds * 1000)})`,
    ...[reactor.backlog, failed.retrying, failed.quarantined, failed['in-doubt']].map(count),
  ];
}

function describeStatus({ store, now, coordinator, workers, reactors, sequences, losses }: StoreStatus): string[] {
  const owners = reactors.flatMap(({ shards }) => shards.map(({ owner }) => owner));
  const held = reactors.some(({ failed }) => failed.quarantined + failed['in-doubt'] > 0);
  const sections = [
    [
      ['REACTOR', 'STATE', 'SHARDS OWNED', 'FINISHED', 'LAG', 'BACKLOG', 'RETRYING', 'QUARANTINED', 'IN DOUBT'],
      ...reactors.map(reactorRow),
    ],
    [
      ['SEQUENCE', 'SHARDS', 'APPENDED', 'TIMERS'],
      ...sequences.map(({ name, shards, appended, timers }) => [name, count(shards), count(appended), count(timers)]),
    ],
    [
      ['WORKER', 'UP', 'LEASES', 'REACTORS'],
      ...workers.map((worker) => [
        worker.id,
        span(now.getTime() - worker.startedAt.getTime()),
        count(owners.filter((owner) => owner === worker.id).length),
        worker.reactors.join(', '),
      ]),
    ],
  ];
  return [
    `Store ${store}: ${plural(workers.length, 'worker')}, ${coordinator ? `coordinator ${coordinator}` : 'no coordinator'}`,
    ...sections.flatMap((rows) => (rows.length > 1 ? ['', ...table(rows)] : [])),
    ...losses.flatMap((loss) => ['', `Data was lost. ${describeLoss(loss)}`]),
    ...(held ? ['', 'Some partitions wait for an operator. `onceward failed` lists them.'] : []),
  ];
}

/** Adds `onceward status`. */
export function registerStatus(program: Command): void {
  const command = storeReportCommand(program, 'status', 'Show reactors, lag, failures and workers').action(
    async (options: OperatorOptions) => {
      const status = await withClient(options, (client) => client.status());
      showStoreReport(options, status, () => describeStatus(status));
    },
  );
  withExamples(command, 'onceward status', "onceward status --store shop --json | jq '.reactors[].lagEvents'");
}
