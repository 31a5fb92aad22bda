import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { EventFilter, ListedEvent as Event } from '../../api/timeline.js';
import { clockTime, counted } from '../format.js';
import { useLive } from '../server/use-live.js';
import { Ago, LastLines, Sentence } from './basics.js';
import { Empty, Panel, Pending } from './layout.js';
import { CellLink, SubjectLink } from './links.js';

const day = new Intl.DateTimeFormat('en', { weekday: 'long', month: 'long', day: 'numeric' });

function toneOf({ level, type }: Event): string {
  if (level === 'problem') return 'bad';
  if (level === 'routine') return 'plain';
  return /succeeded|present/.test(type) ? 'good' : 'busy';
}

const LISTED_STEPS = 500;

function Steps({ event: { id, app, steps = 0 } }: { event: Event }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const { data } = useLive('listEvents', isOpen ? { app, stepsOf: id, limit: LISTED_STEPS } : undefined);
  return (
    <details class="steps" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        {counted(steps, 'step')}
        {data?.more && `, of which these are the last ${LISTED_STEPS}`}
      </summary>
      <ol class="events exact">
        {data?.events.map((step) => (
          <Entry key={step.id} event={step} exact />
        ))}
      </ol>
    </details>
  );
}

function Entry({ event, exact }: { event: Event; exact?: boolean }): JSX.Element {
  const { time, message, cause, by, index, cellId, exitCode, lastLines } = event;
  const isWork = Boolean(event.processGuid ?? event.taskGuid);
  return (
    <li class={`event ${toneOf(event)}`}>
      <div>
        <p>
          <SubjectLink subject={event} index={index} />
          {event.routerName && `router ${event.routerName}`}
          {event.serverName && `server ${event.serverName}`}
          {isWork && event.count !== undefined && ':'} {event.type.startsWith('cluster-') && 'The cluster '}
          <Sentence text={message} />
          {isWork && cellId && !message.includes(cellId) && (
            <>
              {' '}
              on <CellLink id={cellId} />
            </>
          )}
          {by && <span class="muted"> · by {by}</span>}
        </p>
        {cause && (
          <p class="muted">
            {cause}
            {exitCode !== undefined && !cause.includes(String(exitCode)) && ` (exit code ${exitCode})`}
          </p>
        )}
        <LastLines lines={lastLines} />
        {exact && event.steps !== undefined && <Steps event={event} />}
      </div>
      {exact ? <time dateTime={time}>{clockTime(time)}</time> : <Ago time={time} />}
    </li>
  );
}

/** The newest first, under a heading for each day. */
export function EventsByDay({ events }: { events: readonly Event[] }): JSX.Element {
  const days = new Map<string, Event[]>();
  for (const event of events.toReversed()) {
    const name = day.format(new Date(event.time));
    days.set(name, [...(days.get(name) ?? []), event]);
  }
  return (
    <>
      {[...days].map(([name, ofDay]) => (
        <div key={name}>
          <h2 class="day">{name}</h2>
          <ol class="events exact">
            {ofDay.map((event) => (
              <Entry key={event.id} event={event} exact />
            ))}
          </ol>
        </div>
      ))}
    </>
  );
}

export function RecentEvents({ title, filter, all }: { title: string; filter: EventFilter; all: string }): JSX.Element {
  const live = useLive('listEvents', { ...filter, repeats: 'omit', rollouts: filter.level && 'fold', limit: 10 });
  const events = live.data?.events.toReversed();
  return (
    <Panel title={title} controls={<a href={all}>All events</a>}>
      {!events && <Pending live={live} />}
      {events?.length === 0 && <Empty title="Nothing yet" />}
      {events && (
        <ol class="events">
          {events.map((event) => (
            <Entry key={event.id} event={event} />
          ))}
        </ol>
      )}
    </Panel>
  );
}
