// Summaries and pages, whose size does not grow with the cluster's work. The dashboard is built on them.
import * as z from 'zod';
import { run } from './apps/runs.js';
import { cellSummary } from './cells.js';
import { endpoint, ROLES } from './endpoint.js';
import { problem } from './problems.js';
import { ofGuid } from './scope.js';

const time = z.iso.datetime();
const amounts = z.object({ memoryMb: z.number(), diskMb: z.number(), containers: z.number() });
const instanceCounts = z.object({
  running: z.int(),
  starting: z.int(),
  waiting: z.int(),
  crashed: z.int(),
  unreachable: z.int().describe('Last known to be running, on a cell that has no link now.'),
});
export type InstanceCounts = z.infer<typeof instanceCounts>;

const subject = z.object({
  app: z.string().optional(),
  name: z.string().optional(),
  processGuid: z.string().optional(),
  taskGuid: z.string().optional(),
  cellId: z.string().optional(),
});
export type Subject = z.infer<typeof subject>;

const cellTile = cellSummary.pick({ id: true, zone: true, status: true, draining: true }).extend({
  containers: z.int(),
  percentFull: z.int().describe('Of memory, disk or container slots, whichever is fullest.'),
  work: z
    .array(z.object({ name: z.string(), count: z.int() }))
    .optional()
    .describe('What it runs most of. Left out in a large cluster.'),
});
export type CellTile = z.infer<typeof cellTile>;

export const getOverview = endpoint({
  method: 'GET',
  path: '/api/v1/overview',
  summary: 'What is wrong, the worst first; totals; and how full each cell is.',
  roles: ['reader'],
  scope: 'filtered',
  input: z.object({}),
  output: z.object({
    problems: z.array(problem),
    problemCount: z.int().describe('With those that are not listed.'),
    apps: z.int(),
    instances: instanceCounts,
    tasks: z.object({ pending: z.int(), running: z.int() }),
    capacity: amounts.describe('Of the cells that are ready and not draining.'),
    used: amounts,
    cells: z.array(cellTile).describe('A deployer gets none, nor their capacity.'),
    cellsAway: z.array(z.string()).optional().describe('For a deployer: the cells that have no link.'),
  }),
});
export type Overview = z.infer<typeof getOverview.output>;

export const getSession = endpoint({
  method: 'GET',
  path: '/api/v1/session',
  summary: "Who the caller is, and the server's time.",
  roles: ['reader'],
  scope: 'open',
  input: z.object({}),
  output: z.object({ name: z.string(), role: z.enum(ROLES), time }),
});
export type Session = z.infer<typeof getSession.output>;

const pageQuery = z.object({
  q: z.string().max(255).optional().describe('Only those whose name or state holds this text, in any case.'),
  state: z.string().max(255).optional().describe('Only those in this state.'),
  sort: z.string().max(255).optional().describe('`state`, or another column of this list. By default its first.'),
  order: z.enum(['ascending', 'descending']).optional(),
  after: z.string().max(4096).optional().describe('The `next` of the page before.'),
  before: z.string().max(4096).optional().describe('The `previous` of the page after.'),
  limit: z.coerce.number().int().min(1).max(500).optional().describe('By default 50.'),
});
export type PageQuery = z.infer<typeof pageQuery>;

export interface Page<Item> {
  items: Item[];
  total: number;
  offset: number;
  previous?: string;
  next?: string;
}

const page = <Item extends z.ZodType>(item: Item): z.ZodType<Page<z.output<Item>>> =>
  z.object({
    items: z.array(item),
    total: z.int().describe('On all pages.'),
    offset: z.int().describe('On the pages before.'),
    previous: z.string().optional(),
    next: z.string().optional(),
  });

const appRow = z.object({
  name: z.string(),
  state: z.string(),
  revision: z.int().optional(),
  deployedAt: time.optional(),
  services: z.array(z.string()),
  jobs: z.array(z.string()),
  desired: z.int(),
  healthy: z.int(),
});
export type AppRow = z.infer<typeof appRow>;

export const pageApps = endpoint({
  method: 'GET',
  path: '/api/v1/overview/apps',
  summary: 'A page of the apps, by name.',
  roles: ['reader'],
  scope: 'filtered',
  input: pageQuery,
  output: page(appRow),
});

export const pageCells = endpoint({
  method: 'GET',
  path: '/api/v1/overview/cells',
  summary: 'A page of the cells, by id.',
  roles: ['reader'],
  scope: 'cluster',
  input: pageQuery,
  output: page(cellSummary),
});

const workRow = subject.extend({
  index: z.int().optional().describe('Absent for a task.'),
  state: z.string(),
  since: time,
  memoryMb: z.int(),
  crashes: z.int().optional(),
  address: z.string().optional(),
  reason: z.string().optional().describe('Why it waits, crashed, moved or failed.'),
});
export type WorkRow = z.infer<typeof workRow>;

export const getCellView = endpoint({
  method: 'GET',
  path: '/api/v1/overview/cells/:cell',
  summary: 'A cell, and a page of its work.',
  roles: ['reader'],
  scope: 'cluster',
  input: pageQuery.extend({ cell: z.string() }),
  output: z.object({ cell: cellSummary, since: time, problems: z.array(problem), work: page(workRow) }),
});
export type CellView = z.infer<typeof getCellView.output>;

const lrpRow = subject.extend({
  processGuid: z.string(),
  domain: z.string(),
  desired: z.int(),
  instances: instanceCounts,
  memoryMb: z.int(),
  diskMb: z.int(),
  rootfs: z.string(),
  annotation: z.string(),
});
export type LrpRow = z.infer<typeof lrpRow>;

export const pageLrps = endpoint({
  method: 'GET',
  path: '/api/v1/overview/lrps',
  summary: 'A page of the desired LRPs, by process guid.',
  roles: ['reader'],
  scope: 'filtered',
  input: pageQuery,
  output: page(lrpRow),
});

export const getLrpView = endpoint({
  method: 'GET',
  path: '/api/v1/overview/lrp',
  summary: 'An LRP, unless it is no longer desired, and a page of its instances.',
  roles: ['reader'],
  scope: ofGuid('lrp'),
  input: pageQuery.extend({ guid: z.string() }),
  output: z.object({ lrp: lrpRow.optional(), problems: z.array(problem), instances: page(workRow) }),
});

const taskRow = workRow.extend({
  taskGuid: z.string(),
  domain: z.string(),
  annotation: z.string(),
  createdAt: time,
  exitCode: z.int().optional(),
});
export type TaskRow = z.infer<typeof taskRow>;

export const getTaskView = endpoint({
  method: 'GET',
  path: '/api/v1/overview/task',
  summary: 'A task, until it has been resolved or has expired, and the run that it is, if it is one.',
  roles: ['reader'],
  scope: ofGuid('task'),
  input: z.object({ guid: z.string() }),
  output: z.object({ task: taskRow.optional(), run: run.optional() }),
});

export const pageTasks = endpoint({
  method: 'GET',
  path: '/api/v1/overview/tasks',
  summary: 'A page of the tasks, the newest first.',
  roles: ['reader'],
  scope: 'filtered',
  input: pageQuery,
  output: page(taskRow),
});
