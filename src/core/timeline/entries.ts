import { type Event, type EventFilter, type EventList, type Level, LEVELS } from '../../api/timeline.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';

/** By id, in decimal. */
export const entries = new Table<Event>('timeline');

function matcher({ app, name, cell, guid, level, since, until }: EventFilter): (event: Event) => boolean {
  const levels: readonly Level[] = LEVELS.slice(LEVELS.indexOf(level ?? 'routine'));
  const [from, to] = [since, until].map((time) => time && new Date(time).toISOString());
  return (event) =>
    levels.includes(event.level) &&
    (!app || event.app === app) &&
    (!name || event.name === name) &&
    (!cell || event.cellId === cell) &&
    (!guid || event.processGuid === guid || event.taskGuid === guid) &&
    (!from || event.time >= from) &&
    (!to || event.time <= to);
}

export interface EventQuery extends EventFilter {
  readonly after?: number;
  readonly before?: number;
  /** Of the newest. */
  readonly limit?: number;
}

export function findEvents(state: State, query: EventQuery): EventList {
  const { after = 0, before = Infinity, limit = Infinity } = query;
  const matches = matcher(query);
  const found: Event[] = [];
  let lastId = 0;
  for (const event of entries.all(state).values()) {
    lastId = Math.max(lastId, event.id);
    if (event.id > after && event.id < before && matches(event)) found.push(event);
  }
  found.sort((a, b) => a.id - b.id);
  return { events: found.slice(Math.max(0, found.length - limit)), more: found.length > limit, lastId };
}
