import * as z from 'zod';
import { diskSpace } from './disk.js';
import { endpoint } from './endpoint.js';

const amounts = z.object({
  memoryMb: z.int(),
  diskMb: z.int(),
  containers: z.int(),
  resources: z.record(z.string(), z.number()),
});

export const cellSummary = z.object({
  id: z.string(),
  /** For a cell that Diego's rep runs. */
  kind: z.literal('diego').optional(),
  /**
   * A `faulty` cell runs what it has, but cannot create work. `disconnected` and `stopped` cells are expected back; the
   * work of a `lost` one has been replaced.
   */
  status: z.enum(['ready', 'faulty', 'disconnected', 'stopped', 'lost']),
  /** Why it is `faulty`. */
  fault: z.string().optional(),
  /** Of its data folder, while it is connected. */
  disk: diskSpace.optional(),
  zone: z.string(),
  address: z.string(),
  stacks: z.array(z.string()),
  tags: z.array(z.string()),
  labels: z.record(z.string(), z.string()),
  taints: z.array(z.object({ key: z.string(), value: z.string().optional(), effect: z.string() })),
  /** It gets no work, and what it has is being moved. */
  draining: z.boolean(),
  capacity: amounts,
  used: amounts,
  /** The ids of the volumes in its data folder. */
  volumes: z.array(z.string()),
});
export type CellSummary = z.infer<typeof cellSummary>;

export const listCells = endpoint({
  method: 'GET',
  path: '/api/v1/cells',
  summary: 'Every cell, and how full it is.',
  roles: ['reader'],
  scope: 'cluster',
  input: z.object({}),
  output: z.object({ cells: z.array(cellSummary), /** The cluster waits for `resume`. */ held: z.boolean() }),
});

const oneCell = z.object({ cell: z.string() });
const nothing = z.object({});

export const removeCell = endpoint({
  method: 'DELETE',
  path: '/api/v1/cells/:cell',
  summary: 'Forgets a cell that is not connected, with its volumes, node and identity.',
  roles: [],
  scope: 'cluster',
  input: oneCell,
  output: nothing,
});

const drainItem = z.object({
  name: z.string(),
  /** Absent for a task. */
  index: z.int().optional(),
  status: z.enum(['moving', 'finishing', 'blocked']),
  detail: z.string(),
});
export type DrainItem = z.infer<typeof drainItem>;

const drainStatus = z.object({ draining: z.boolean(), items: z.array(drainItem) });
export type DrainStatus = z.infer<typeof drainStatus>;

export const drainCell = endpoint({
  method: 'PUT',
  path: '/api/v1/cells/:cell/drain',
  summary: 'Gives a cell no more work, and moves what it has.',
  roles: [],
  scope: 'cluster',
  input: oneCell.extend({
    force: z.boolean().optional(),
    moveVolumes: z.boolean().optional(),
    deadlineMs: z.int().nonnegative().optional(),
  }),
  output: drainStatus,
});

export const getDrain = endpoint({
  method: 'GET',
  path: '/api/v1/cells/:cell/drain',
  summary: 'What is still on a cell, and what each waits for.',
  roles: ['reader'],
  scope: 'cluster',
  input: oneCell,
  output: drainStatus,
});

export const previewDrain = endpoint({
  method: 'GET',
  path: '/api/v1/cells/:cell/drain/preview',
  summary: "Where a cell's work would go.",
  roles: ['reader'],
  scope: 'cluster',
  input: oneCell.extend({ volumes: z.enum(['stay', 'move']).optional() }),
  output: drainStatus,
});

export const uncordonCell = endpoint({
  method: 'DELETE',
  path: '/api/v1/cells/:cell/drain',
  summary: 'Undoes a drain. Moves that are not complete are called off.',
  roles: [],
  scope: 'cluster',
  input: oneCell,
  output: nothing,
});

const rebalanceStatus = z.object({
  /** A move without a result is yet to end. */
  moves: z.array(
    z.object({ name: z.string(), index: z.int(), from: z.string(), to: z.string(), result: z.string().optional() }),
  ),
});
export type RebalanceStatus = z.infer<typeof rebalanceStatus>;

export const rebalance = endpoint({
  method: 'POST',
  path: '/api/v1/rebalance',
  summary: 'Plans moves that spread work better and, unless it is a dry run, begins them.',
  roles: [],
  scope: 'cluster',
  input: z.object({ dryRun: z.boolean().optional() }),
  output: rebalanceStatus,
});

export const getRebalance = endpoint({
  method: 'GET',
  path: '/api/v1/rebalance',
  summary: 'The latest rebalance.',
  roles: ['reader'],
  scope: 'cluster',
  input: nothing,
  output: rebalanceStatus,
});
