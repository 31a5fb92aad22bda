import * as z from 'zod';
import { endpoint } from './endpoint.js';
import { obstacle } from './obstacle.js';
import { problem } from './problems.js';

export type Obstacle = z.infer<typeof obstacle>;

const explanation = z.object({
  kind: z.enum(['service', 'task']),
  name: z.string(),
  guid: z.string(),
  revision: z.int().optional(),
  wanted: z.int(),
  running: z.int(),
  waiting: z.int(),
  /** The placement error, or why a task failed. */
  reason: z.string().optional(),
  obstacles: z.array(obstacle),
  /** What it does without, such as a feature whose package a cell lacks. */
  notes: z.array(z.string()).optional(),
  /** Those that restarted or moved. */
  instances: z.array(z.object({ index: z.int(), cell: z.string().optional(), cause: z.string() })),
});
export type Explanation = z.infer<typeof explanation>;

export const why = endpoint({
  method: 'GET',
  path: '/api/v1/why',
  summary: 'Why work waits, restarted or moved. Its name is APP, APP/NAME, or a process or task guid.',
  roles: ['reader'],
  scope: 'filtered',
  input: z.object({ name: z.string().min(1) }),
  output: z.object({ work: z.array(explanation), problems: z.array(problem).describe('Those of that name.') }),
});
