import * as z from 'zod';
import { endpoint } from './endpoint.js';

const holdStatus = z.object({
  /** Absent unless the store has gone back in time and nobody has resumed. */
  cause: z.string().optional(),
  /** What cells run although the store does not want it. Resuming stops these. */
  unexpected: z.array(z.object({ cell: z.string(), name: z.string(), index: z.int().optional() })),
  /** Tasks that are pending in the store, but may have run since. Resuming starts these. */
  pendingTasks: z.array(z.object({ guid: z.string(), name: z.string() })),
  /** Cells that have not reported, so that their differences are unknown. */
  silentCells: z.array(z.string()),
});
export type HoldStatus = z.infer<typeof holdStatus>;

export const getHold = endpoint({
  method: 'GET',
  path: '/api/v1/hold',
  summary: 'How the cells differ from a store that went back in time.',
  roles: ['reader'],
  scope: 'cluster',
  input: z.object({}),
  output: holdStatus,
});

export const resume = endpoint({
  method: 'DELETE',
  path: '/api/v1/hold',
  summary: 'Accepts the store as the truth again.',
  roles: [],
  scope: 'cluster',
  input: z.object({}),
  output: z.object({}),
});
