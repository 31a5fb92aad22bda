import { Readable } from 'node:stream';
import type { Event } from '../../api/apps/events.js';
import { eventsOf } from '../../core/apps/events.js';
import { isoTime } from '../../core/apps/records.js';
import type { ServerParts } from '../parts.js';

const MAX_UNREAD_EVENTS = 20_000;

/** The events of each commit from now on. A reader that falls too far behind gets what is queued, and then the end. */
export function eventStream(
  { engine, clock }: ServerParts,
  app: string | undefined,
  signal: AbortSignal,
): AsyncIterable<Event> {
  engine.assertServing();
  signal.throwIfAborted();
  const queue = new Readable({ objectMode: true, read() {} });
  const stopListening = engine.listen({
    committed(applied) {
      if (queue.readableLength > MAX_UNREAD_EVENTS) return end();
      const time = isoTime(clock.nowNs());
      for (const event of applied.flatMap(({ changes }) => changes.flatMap(eventsOf))) {
        if (app === undefined || event.app === app) queue.push({ time, ...event });
      }
    },
  });
  function end(): void {
    stopListening();
    queue.push(null);
  }
  signal.addEventListener('abort', end, { once: true });
  return queue;
}
