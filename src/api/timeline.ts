import * as z from 'zod';
import { endpoint } from './endpoint.js';

const MAX_LISTED_EVENTS = 10_000;
/** From the least important to the most. */
export const LEVELS = ['routine', 'change', 'problem'] as const;
export type Level = (typeof LEVELS)[number];

export const timelineEvent = z.object({
  id: z.int().describe('Rises with each event of the cluster.'),
  time: z.iso.datetime(),
  type: z.string().describe('A subject and what happened to it, such as `instance-crashed`. More types may be added.'),
  level: z.enum(LEVELS),
  message: z.string(),
  cause: z.string().optional(),
  by: z.string().optional().describe('The name of the identity that asked for it.'),
  count: z.int().optional().describe('Set on a summary: how many events it stands for. Its details are of the last.'),
  app: z.string().optional(),
  name: z.string().optional().describe('The service or job.'),
  revision: z.int().optional(),
  processGuid: z.string().optional(),
  index: z.int().optional(),
  taskGuid: z.string().optional(),
  cellId: z.string().optional(),
  routerName: z.string().optional(),
  serverName: z.string().optional(),
  exitCode: z.int().optional(),
  lastLines: z.array(z.string()).optional(),
});
export type Event = z.infer<typeof timelineEvent>;

const name = z.string().min(1).max(255).optional();
const time = z.iso.datetime({ offset: true }).optional();
const id = z.coerce.number().int().nonnegative().optional();

const filter = z.object({
  app: name,
  name: name.describe('A service or job.'),
  cell: name,
  guid: name.describe('A process guid or a task guid.'),
  level: z.enum(LEVELS).optional().describe('Only this level and more important ones.'),
  since: time,
  until: time,
});
export type EventFilter = z.infer<typeof filter>;

export const listEvents = endpoint({
  method: 'GET',
  path: '/api/v1/events',
  summary: 'The newest events of the timeline that match, the oldest of them first.',
  roles: ['reader'],
  scope: 'filtered',
  input: filter.extend({
    before: id.describe('Only events with a lower id.'),
    repeats: z.enum(['list', 'omit']).optional().describe('`omit` keeps only the newest of a problem that recurs.'),
    rollouts: z.enum(['list', 'fold']).optional().describe('`fold` gives a deploy as its last event, with `steps`.'),
    stepsOf: id.describe('Only the steps of the folded deploy with this id.'),
    limit: z.coerce.number().int().min(0).max(MAX_LISTED_EVENTS).optional().describe('By default 100.'),
  }),
  output: z.object({
    events: z.array(timelineEvent.extend({ steps: z.int().optional().describe('How many were folded into it.') })),
    more: z.boolean().describe('Older events match too.'),
    lastId: z.int().describe('The newest id of all, after which to follow.'),
  }),
});
export type EventList = z.infer<typeof listEvents.output>;
export type ListedEvent = EventList['events'][number];

export const followEvents = endpoint({
  method: 'GET',
  path: '/api/v1/events/follow',
  summary: 'The events of the timeline that match, as they are committed.',
  roles: ['reader'],
  scope: 'filtered',
  input: filter.extend({ after: id.describe('Begin after this id. By default, after the newest.') }),
  output: timelineEvent,
  responds: 'lines',
});
