import * as z from 'zod';
import { endpoint } from '../endpoint.js';

const event = z.object({
  time: z.iso.datetime(),
  /** A subject and what happened to it, such as `instance-crashed`. More types may be added. */
  type: z.string(),
  message: z.string(),
  app: z.string().optional(),
  /** The service or job. */
  name: z.string().optional(),
  revision: z.int().optional(),
  processGuid: z.string().optional(),
  index: z.int().optional(),
  taskGuid: z.string().optional(),
  cellId: z.string().optional(),
  exitCode: z.int().optional(),
  lastLines: z.array(z.string()).optional(),
});
export type Event = z.infer<typeof event>;

export const followEvents = endpoint({
  method: 'GET',
  path: '/api/v1/events/follow',
  summary: 'What happens from now on, in the order in which it is committed.',
  roles: ['reader'],
  input: z.object({ app: z.string().min(1).max(255).optional() }),
  output: event,
  responds: 'lines',
});
