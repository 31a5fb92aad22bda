import { type Event, type EventList, followEvents, listEvents } from '../../api/timeline.js';
import { entries, type EventQuery, findEvents } from '../../core/timeline/entries.js';
import { sleep } from '../../platform/clock.js';
import { serve, serveLines } from '../http/endpoints.js';
import type { Route } from '../http/route.js';
import { permitFilter } from '../identity/permit.js';
import type { ServerParts } from '../parts.js';
import { commitsWith, readOnWake } from '../wake-ups.js';

const DEFAULT_LIMIT = 100;
const PAUSE_MS = 50;

/** A follower has only a place in the timeline, so nothing is queued for a slow one. */
async function* follow(parts: ServerParts, query: EventQuery, signal: AbortSignal): AsyncGenerator<Event> {
  let { after } = query;
  const commits = commitsWith(parts.engine, (change) => entries.owns(change));
  const read = (): Promise<EventList> => parts.engine.read((state) => findEvents(state, { ...query, after }));
  for await (const { events, lastId } of readOnWake(signal, [commits], read)) {
    yield* events;
    after = lastId;
    await sleep(parts.clock, PAUSE_MS);
  }
}

export function timelineRoutes(parts: ServerParts): Route[] {
  const { engine } = parts;
  return [
    serve(listEvents, async ({ limit = DEFAULT_LIMIT, ...query }, { identity: viewer }) => {
      await permitFilter(engine, viewer, query.app);
      return engine.read((state) => findEvents(state, { ...query, limit, viewer }));
    }),
    serveLines(followEvents, async (query, { signal, identity: viewer }) => {
      await permitFilter(engine, viewer, query.app);
      const { lastId } = await engine.read((state) => findEvents(state, { after: Infinity }));
      return follow(parts, { ...query, viewer, after: query.after ?? lastId }, signal);
    }),
  ];
}
