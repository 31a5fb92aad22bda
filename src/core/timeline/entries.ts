import { type Event, type EventFilter, type EventList, type Level, LEVELS, timelineEvent } from '../../api/timeline.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import { seesApp, type Viewer } from '../viewer.js';
import { foldRollouts } from './rollouts.js';

/** By id, in decimal. */
export const entries = new Table<Event>('timeline', timelineEvent);

function matcher({ app, name, cell, guid, level, since, until, viewer }: EventQuery): (event: Event) => boolean {
  const levels: readonly Level[] = LEVELS.slice(LEVELS.indexOf(level ?? 'routine'));
  const [from, to] = [since, until].map((time) => time && new Date(time).toISOString());
  return (event) =>
    levels.includes(event.level) &&
    seesApp(viewer, event.app) &&
    (!app || event.app === app) &&
    (!name || event.name === name) &&
    (!cell || event.cellId?.toLowerCase() === cell.toLowerCase()) &&
    (!guid || event.processGuid === guid || event.taskGuid === guid) &&
    (!from || event.time >= from) &&
    (!to || event.time <= to);
}

export interface EventQuery extends EventFilter {
  readonly viewer?: Viewer;
  readonly after?: number;
  readonly before?: number;
  readonly repeats?: 'list' | 'omit';
  readonly rollouts?: 'list' | 'fold';
  readonly stepsOf?: number;
  /** Of the newest. */
  readonly limit?: number;
}

function withoutRepeats(events: readonly Event[]): Event[] {
  const keyOf = ({ id, type, level, app, name, processGuid }: Event): string | number =>
    level === 'problem' && (name ?? processGuid) ? `${type} ${app} ${name ?? processGuid}` : id;
  const newest = new Map(events.map((event) => [keyOf(event), event]));
  return events.filter((event) => newest.get(keyOf(event)) === event);
}

export function findEvents(state: State, query: EventQuery): EventList {
  const { after = 0, before = Infinity, limit = Infinity } = query;
  const [matches, { app, until, stepsOf, viewer }] = [matcher(query), query];
  const folds = query.rollouts === 'fold' || stepsOf !== undefined;
  const isWanted = (event: Event): boolean => event.id > after && event.id < before && matches(event);
  // A rollout is folded whole, whichever of its events are wanted.
  const isRead = folds ? matcher({ app, until, viewer }) : isWanted;
  let found: Event[] = [];
  let lastId = 0;
  for (const event of entries.all(state).values()) {
    lastId = Math.max(lastId, event.id);
    if (isRead(event)) found.push(event);
  }
  found.sort((a, b) => a.id - b.id);
  if (folds) {
    const { events, steps } = foldRollouts(found);
    found = (stepsOf === undefined ? events : (steps.get(stepsOf) ?? [])).filter(isWanted);
  }
  if (query.repeats === 'omit') found = withoutRepeats(found);
  return { events: found.slice(Math.max(0, found.length - limit)), more: found.length > limit, lastId };
}
