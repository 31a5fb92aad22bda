import * as z from 'zod';
import { endpoint } from './endpoint.js';

const amounts = z.object({ memoryMb: z.int(), diskMb: z.int(), containers: z.int() });

const cellSummary = z.object({
  id: z.string(),
  /** `disconnected` and `stopped` cells are expected back; the work of a `lost` one has been replaced. */
  status: z.enum(['ready', 'disconnected', 'stopped', 'lost']),
  zone: z.string(),
  address: z.string(),
  stacks: z.array(z.string()),
  tags: z.array(z.string()),
  labels: z.record(z.string(), z.string()),
  capacity: amounts,
  used: amounts,
});
export type CellSummary = z.infer<typeof cellSummary>;

export const listCells = endpoint({
  method: 'GET',
  path: '/api/v1/cells',
  summary: 'Every cell, and how full it is.',
  roles: ['reader'],
  input: z.object({}),
  output: z.object({ cells: z.array(cellSummary) }),
});
