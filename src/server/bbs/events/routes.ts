import { unpack } from '../../../core/state/bytes.js';
import type { Applied } from '../../engine/batch.js';
import type { Engine } from '../../engine/engine.js';
import { HttpError } from '../../http/http-error.js';
import type { Route } from '../../http/route.js';
import { readRequest } from '../rpc.js';
import type { Feed } from './event.js';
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

function framesOf(feeds: readonly Feed[], applied: readonly Applied[]): Frame[] {
  const events = applied.flatMap(({ changes, traceId }) =>
    changes.flatMap((change) => feeds.flatMap((feed) => feed(change, traceId))),
  );
  return events.map(({ name, message, cellIds }) => ({
    text: `event: ${name}\ndata: ${unpack(message).toString('base64')}\n\n`,
    cellIds,
  }));
}

function streamRoute(engine: Engine, { method, path, feeds, filtered }: Stream): Route {
  const subscribers = new Set<Subscriber>();
  engine.listen({
    committed(applied) {
      if (subscribers.size === 0) return;
      const frames = framesOf(feeds, applied);
      for (const subscriber of subscribers) subscriber.offer(frames);
    },
    interrupted: () => subscribers.forEach((subscriber) => subscriber.end()),
  });
  return {
    method,
    path,
    roles: [],
    async handle({ request, response }) {
      const filter =
        filtered &&
        (await readRequest(request, 'EventsByCellId').catch((error: Error) => {
          throw new HttpError(500, 'InvalidRequest', error.message);
        }));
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
