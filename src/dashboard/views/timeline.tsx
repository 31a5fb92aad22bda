import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Level } from '../../api/timeline.js';
import { linkWith, place, setQuery } from '../navigation.js';
import { EventsByDay } from '../parts/events.js';
import { Empty, Heading, Pending } from '../parts/layout.js';
import { Choice, Filter, useTopOfPage } from '../parts/table.js';
import { useLive } from '../server/use-live.js';
import { useStore } from '../store.js';

/** The field is in local time, and the address in UTC, so that a link means the same moment to everyone. */
function Until(): JSX.Element {
  const { until } = useStore(place).query;
  const local = until ? new Date(until).toLocaleString('sv').replace(' ', 'T').slice(0, 'yyyy-mm-ddThh:mm'.length) : '';
  const field = useRef<HTMLInputElement>(null);
  const showWhatHolds = (): void => void (field.current!.value = local);
  // Not while somebody types in it, since a time that is half typed has no value.
  useLayoutEffect(() => void (document.activeElement === field.current || showWhatHolds()), [local]);
  function change({ value }: HTMLInputElement): void {
    const ms = Date.parse(`${value}:59.999`);
    setQuery({ until: Number.isNaN(ms) ? undefined : new Date(ms).toISOString(), before: undefined });
  }
  return (
    <label class="muted">
      Up to{' '}
      <input
        type="datetime-local"
        ref={field}
        onBlur={showWhatHolds}
        onChange={({ currentTarget }) => change(currentTarget)}
      />
    </label>
  );
}

export function Timeline({ app }: { app?: string }): JSX.Element {
  const { query } = useStore(place);
  const { until, before } = query;
  const [cell, guid, subject] = [query.cell, query.guid, app ?? query.app?.toLowerCase()].map(
    (text) => text?.trim() || undefined,
  );
  const [appName, name] = subject?.split('/').map((part) => part || undefined) ?? [];
  const filter = { app: appName, name, cell, guid, until, level: query.level as Level | undefined };
  // A rollout is about a whole app, so a narrower filter shows its steps one by one.
  const rollouts = (name ?? cell ?? guid) ? 'list' : 'fold';
  const live = useLive('listEvents', { ...filter, rollouts, before: before ? Number(before) : undefined });
  const top = useTopOfPage<HTMLDivElement>(before);
  const { events, more } = live.data ?? {};
  return (
    <div class="panel">
      <div class="toolbar" ref={top}>
        {!app && <Filter label="App" name="app" />}
        <Filter label="Cell" name="cell" />
        {query.guid && <Filter label="Process or task guid" name="guid" />}
        <Choice
          label="Which events"
          name="level"
          options={[
            ['', 'All events'],
            ['change', 'Changes and problems'],
            ['problem', 'Problems only'],
          ]}
        />
        <Until />
      </div>
      {!events && <Pending live={live} />}
      {events?.length === 0 && (
        <Empty title="No events match">Deploys, crashes, moves and lost cells appear here as they happen.</Empty>
      )}
      {events && <EventsByDay events={events} />}
      {(before || more) && (
        <footer class="pager">
          {before && (
            <a class="button" href={linkWith({ before: undefined })}>
              Newest
            </a>
          )}
          {more && (
            <a class="button" href={linkWith({ before: String(events![0]!.id) })}>
              Older
            </a>
          )}
        </footer>
      )}
    </div>
  );
}

export function TimelineView(): JSX.Element {
  return (
    <>
      <Heading title="Timeline" />
      <Timeline />
    </>
  );
}
