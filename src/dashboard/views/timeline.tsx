import type { JSX } from 'preact';
import type { Level } from '../../api/timeline.js';
import { linkWith, place, setQuery } from '../navigation.js';
import { Empty, Heading, Pending } from '../parts/basics.js';
import { EventsByDay } from '../parts/events.js';
import { Choice, Filter } from '../parts/table.js';
import { useLive } from '../server/use-live.js';
import { useStore } from '../store.js';

/** The field is in local time, and the address in UTC, so that a link means the same moment to everyone. */
function Until(): JSX.Element {
  const { until } = useStore(place).query;
  const local = until && new Date(until).toLocaleString('sv').replace(' ', 'T').slice(0, 'yyyy-mm-ddThh:mm'.length);
  function change({ value }: HTMLInputElement): void {
    const ms = Date.parse(`${value}:59.999`);
    setQuery({ until: Number.isNaN(ms) ? undefined : new Date(ms).toISOString(), before: undefined });
  }
  return (
    <label class="muted">
      Up to <input type="datetime-local" defaultValue={local} onChange={({ currentTarget }) => change(currentTarget)} />
    </label>
  );
}

export function Timeline({ app }: { app?: string }): JSX.Element {
  const { query } = useStore(place);
  const { cell, guid, until, before } = query;
  const filter = { app: app ?? query.app, cell, guid, until, level: query.level as Level | undefined };
  const live = useLive('listEvents', { ...filter, before: before ? Number(before) : undefined });
  const { events, more } = live.data ?? {};
  return (
    <div class="panel">
      <div class="toolbar">
        {!app && <Filter label="App" name="app" />}
        <Filter label="Cell" name="cell" />
        {guid && <Filter label="Process or task guid" name="guid" />}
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
