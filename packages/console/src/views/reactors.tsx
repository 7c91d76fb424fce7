import type { VNode } from 'preact';
import { FAILURE_STATES } from '@onceward/core/failure-states';
import { count, duration, hue, short } from '../format.ts';
import type { Reading } from '../history.ts';
import { Badge } from '../parts/basics.tsx';
import { useDialog } from '../parts/dialog.tsx';
import { pauseQuestion } from '../parts/questions.tsx';
import { failedCount, type Reactor, type Status } from '../reports.ts';
import { link } from '../route.ts';

function State({ reactor }: { reactor: Reactor }): VNode {
  const { name, paused, shards, replay, diverged } = reactor;
  return (
    <div class="row">
      <Badge state={paused ? 'paused' : shards.some(({ owner }) => owner) ? 'running' : 'no worker'} />
      {replay?.running && (
        <span class="row replay">
          <progress aria-label={`Replay of ${name}`} value={replay.done} max={replay.total} />
          <span class="muted">
            replayed {short(replay.done)} of {short(replay.total)}
          </span>
        </span>
      )}
      {diverged > 0 && <Badge state="diverged" amount={diverged} />}
    </div>
  );
}

function Failures({ reactor }: { reactor: Reactor }): VNode {
  if (failedCount(reactor) === 0) return <span class="muted">none</span>;
  return (
    <div class="row">
      {FAILURE_STATES.filter((state) => reactor.failed[state] > 0).map((state) => (
        <a key={state} href={link('failed', { reactor: reactor.name, state })}>
          <Badge state={state} amount={reactor.failed[state]} />
        </a>
      ))}
    </div>
  );
}

/** A row for each reactor. */
export function Reactors({ status, latest }: { status: Status; latest: Reading | undefined }): VNode {
  const [dialog, ask] = useDialog();
  return (
    <section class="card flush" aria-label="Reactors">
      <table>
        <thead>
          <tr>
            <th>Reactor</th>
            <th>State</th>
            <th class="number">Events/s</th>
            <th class="number">Lag</th>
            <th class="number">Backlog</th>
            <th>Failed partitions</th>
            <th>
              <span class="unseen">Action</span>
            </th>
          </tr>
        </thead>
        <tbody>
          {status.reactors.map((reactor, index) => {
            const { name, paused, lagEvents, lagSeconds, backlog } = reactor;
            const rate = latest?.reactors.get(name)?.perSecond;
            const verb = paused ? 'Resume' : 'Pause';
            return (
              <tr key={name}>
                <th scope="row" title={`Handles ${reactor.types.join(', ')} from ${reactor.sequence}`}>
                  <i class={`dot ${hue(index)}`} /> {name}
                </th>
                <td>
                  <State reactor={reactor} />
                </td>
                <td class="number">{rate === undefined ? '–' : short(rate)}</td>
                <td class="number">
                  {count(lagEvents)} <span class="muted">· {duration(lagSeconds)}</span>
                </td>
                <td class="number">{count(backlog)}</td>
                <td>
                  <Failures reactor={reactor} />
                </td>
                <td class="number">
                  <button
                    type="button"
                    class="quiet"
                    aria-label={`${verb} ${name}`}
                    onClick={() => ask(pauseQuestion(reactor))}
                  >
                    {verb}
                  </button>
                </td>
              </tr>
            );
          })}
        </tbody>
      </table>
      {status.reactors.length === 0 && (
        <p class="empty">
          No reactor is registered yet. Start a worker with <code>onceward worker app.ts</code>.
        </p>
      )}
      {dialog}
    </section>
  );
}
