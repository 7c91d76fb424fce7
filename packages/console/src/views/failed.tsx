import type { VNode } from 'preact';
import { FAILURE_STATES } from '@onceward/core/failure-states';
import { get, reactorPath } from '../api.ts';
import { between, count, moment, short } from '../format.ts';
import { Badge, Pending } from '../parts/basics.tsx';
import { useDialog } from '../parts/dialog.tsx';
import { Pager, usePaging } from '../parts/pager.tsx';
import { retryAllQuestion } from '../parts/questions.tsx';
import { usePolled } from '../polling.ts';
import { failedCount, type Failure, type FailureGroup, type Page, type Reactor, type Status } from '../reports.ts';
import { link, type Route } from '../route.ts';

interface Filter {
  state: string | undefined;
  group: string | undefined;
}

function Groups({ reactor, filter }: { reactor: Reactor; filter: Filter }): VNode {
  const { name } = reactor;
  const paging = usePaging();
  const query = { cursor: paging.cursor, limit: 50 };
  const groups = usePolled(
    [name, query],
    () => get<Page<FailureGroup>>(reactorPath(name, 'failure-groups'), query),
    5000,
  );
  return (
    <nav class="card groups" aria-label="Errors">
      <a href={link('failed', { reactor: name })} aria-current={!filter.state && !filter.group}>
        <b>All errors</b>
        <b class="number">{count(failedCount(reactor))}</b>
      </a>
      {FAILURE_STATES.filter((state) => reactor.failed[state] > 0).map((state) => (
        <section key={state}>
          <a href={link('failed', { reactor: name, state })} aria-current={filter.state === state}>
            <Badge state={state} />
            <b class="number">{count(reactor.failed[state])}</b>
          </a>
          {groups.value?.items
            .filter((group) => group.state === state)
            .map(({ id, error, partitions }) => (
              <a key={id} href={link('failed', { reactor: name, group: id })} aria-current={filter.group === id}>
                <span class="clamp">{error}</span>
                <span class="number muted">{count(partitions)}</span>
              </a>
            ))}
        </section>
      ))}
      <Pending of={groups} />
      <Pager paging={paging} next={groups.value?.cursor} />
    </nav>
  );
}

function Partitions({ reactor, filter, now }: { reactor: string; filter: Filter; now: string }): VNode {
  const paging = usePaging();
  const query = { ...filter, cursor: paging.cursor, limit: 25 };
  const page = usePolled(
    [reactor, query],
    () => get<Page<Failure>>(reactorPath(reactor, 'failed-partitions'), query),
    3000,
  );
  return (
    <section class="card flush" aria-label="Partitions">
      <table class="partitions">
        <thead>
          <tr>
            <th>Partition</th>
            <th>State</th>
            <th class="number">Tries</th>
            <th class="number">Waiting</th>
            <th class="number">Failing for</th>
          </tr>
        </thead>
        <tbody>
          {page.value?.items.map(({ namespace, partition, state, error, attempts, waiting, since }) => (
            <tr key={`${namespace}#${partition}`}>
              <th scope="row">
                <a href={link('partition', { partition, namespace, reactor })}>{partition}</a>{' '}
                {namespace !== 'default' && <span class="badge plain">{namespace}</span>}
                <span class="clamp muted">{error}</span>
              </th>
              <td>
                <Badge state={state} />
              </td>
              <td class="number">{count(attempts)}</td>
              <td class="number">{count(waiting)}</td>
              <td class="number" title={`Since ${moment(since)}`}>
                {between(since, now)}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      <Pending of={page} />
      {page.value?.items.length === 0 && <p class="empty">No partition on this page matches.</p>}
      <Pager paging={paging} next={page.value?.cursor} />
    </section>
  );
}

/** One reactor's failed partitions, grouped by error. Only one page of them is ever in the browser. */
export function Failed({ status, query }: { status: Status; query: Route['query'] }): VNode {
  const [dialog, ask] = useDialog();
  const { reactors } = status;
  const reactor = reactors.find(({ name }) => name === query['reactor']) ?? reactors.find(failedCount) ?? reactors[0];
  const filter = { state: query['state'], group: query['group'] };
  return (
    <>
      <div class="title">
        <h1>Failed partitions</h1>
        <nav class="switch" aria-label="Reactors">
          {reactors.map((one) => (
            <a key={one.name} href={link('failed', { reactor: one.name })} aria-current={one === reactor}>
              {one.name} <span class="muted">{short(failedCount(one))}</span>
            </a>
          ))}
        </nav>
        {reactor && reactor.failed.quarantined + reactor.failed.retrying > 0 && (
          <button type="button" class="end" onClick={() => ask(retryAllQuestion(reactor))}>
            Retry all…
          </button>
        )}
      </div>
      {reactor && failedCount(reactor) > 0 ? (
        <div class="split" key={reactor.name}>
          <Groups reactor={reactor} filter={filter} />
          <Partitions key={JSON.stringify(filter)} reactor={reactor.name} filter={filter} now={status.now} />
        </div>
      ) : (
        <p class="card empty">{reactor?.name ?? 'This store'} has no failed partitions.</p>
      )}
      {dialog}
    </>
  );
}
