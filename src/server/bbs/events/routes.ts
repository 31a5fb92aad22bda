import { unpack } from '../../../core/state/bytes.js';
import { EVENT_MESSAGES, type EventType } from '../../../model/events.js';
import type { Applied } from '../../engine/batch.js';
import type { Engine } from '../../engine/engine.js';
import { HttpError } from '../../http/http-error.js';
import type { Route } from '../../http/route.js';
import { forReader } from '../readers.js';
import { readRequest } from '../rpc.js';
import type { BbsEvent, Feed } from './event.js';
import { groupFeed, instanceFeed } from './instance-events.js';
import { desiredFeed, taskFeed } from './record-events.js';
import { type Frame, Subscriber } from './subscriber.js';

const MAX_SUBSCRIBERS = 10_000;

interface Stream {
  readonly method: 'GET' | 'POST';
  readonly path: string;
  readonly feeds: readonly Feed[];
  /** Its request is an `EventsByCellId`. */
  readonly filtered?: true;
}

const STREAMS: readonly Stream[] = [
  { method: 'POST', path: '/v1/events/lrp_instances.r1', feeds: [desiredFeed('stored'), instanceFeed], filtered: true },
  { method: 'POST', path: '/v1/events/lrp_instances', feeds: [desiredFeed('events-r0'), instanceFeed], filtered: true },
  { method: 'POST', path: '/v1/events/tasks.r1', feeds: [taskFeed('stored')] },
  { method: 'POST', path: '/v1/events/tasks', feeds: [taskFeed('events-r0')] },
  { method: 'GET', path: '/v1/events.r1', feeds: [desiredFeed('stored'), groupFeed('current')], filtered: true },
  { method: 'GET', path: '/v1/events', feeds: [desiredFeed('2016-v0'), groupFeed('2016')], filtered: true },
  { method: 'GET', path: '/v1/desired_lrp_events', feeds: [desiredFeed('2016-v1')] },
  { method: 'GET', path: '/v1/actual_lrp_events', feeds: [groupFeed('2016')] },
  { method: 'GET', path: '/v1/task_events', feeds: [taskFeed('2016-v1')] },
];

function eventsOf(feeds: readonly Feed[], applied: readonly Applied[]): BbsEvent[] {
  return applied.flatMap(({ changes, traceId }) =>
    changes.flatMap((change) => feeds.flatMap((feed) => feed(change, traceId))),
  );
}

function frameOf({ name, message, cellIds }: BbsEvent): Frame {
  return { text: `event: ${name}\ndata: ${unpack(message).toString('base64')}\n\n`, cellIds };
}

function readersFrameOf(event: BbsEvent): Frame {
  return frameOf({ ...event, message: forReader(EVENT_MESSAGES[event.name as EventType], event.message) });
}

function streamRoute(engine: Engine, { method, path, feeds, filtered }: Stream): Route {
  const admins = new Set<Subscriber>();
  const readers = new Set<Subscriber>();
  engine.listen({
    committed(applied) {
      if (admins.size + readers.size === 0) return;
      const events = eventsOf(feeds, applied);
      const offer = (subscribers: Set<Subscriber>, toFrame: (event: BbsEvent) => Frame): void => {
        const frames = subscribers.size > 0 ? events.map(toFrame) : [];
        for (const subscriber of subscribers) subscriber.offer(frames);
      };
      offer(admins, frameOf);
      offer(readers, readersFrameOf);
    },
    interrupted: () => [...admins, ...readers].forEach((subscriber) => subscriber.end()),
  });
  return {
    method,
    path,
    roles: ['reader'],
    scope: 'cluster',
    isStream: true,
    async handle({ request, response, identity }) {
      const subscribers = identity.role === 'admin' ? admins : readers;
      const filter =
        filtered &&
        (await readRequest(request, 'EventsByCellId').catch((error: Error) => {
          throw new HttpError(500, 'InvalidRequest', error.message);
        }));
      await engine.awaitRenewal();
      engine.assertServing();
      if (subscribers.size >= MAX_SUBSCRIBERS)
        throw new HttpError(503, 'Unavailable', `a stream has at most ${MAX_SUBSCRIBERS} subscribers`);
      if (response.destroyed) return;
      const subscriber = new Subscriber(response, filter?.cellId ?? '');
      subscribers.add(subscriber);
      response.on('close', () => subscribers.delete(subscriber));
    },
  };
}

export function eventRoutes(engine: Engine): Route[] {
  return STREAMS.map((stream) => streamRoute(engine, stream));
}
