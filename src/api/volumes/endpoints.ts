import * as z from 'zod';
import { endpoint } from '../endpoint.js';
import { appOfName, ofApp, ofId } from '../scope.js';
import { volumeOperation } from './operations.js';

const time = z.iso.datetime();

const volumeSummary = z.object({
  id: z.string().describe('`APP/SERVICE/NAME`.'),
  service: z.string().describe('`APP/SERVICE`.'),
  cellId: z.string(),
  state: z
    .enum(['in-use', 'unused', 'missing', 'unclaimed', 'replaced', 'set-aside'])
    .describe(
      'The first three are the volume itself. The cluster has no record of an `unclaimed` copy, and serves no other.',
    ),
  copy: z.string().optional().describe('The name of a replaced or set-aside copy.'),
  keptAt: time.optional(),
  generation: z.int().describe('Rises with each move and restore.'),
  bytes: z.number().optional().describe('On the disk, as last measured.'),
  connected: z.boolean().describe('Whether its cell is.'),
  lastBackup: z.object({ time, snapshot: z.string() }).optional(),
});
export type VolumeSummary = z.infer<typeof volumeSummary>;

export const listVolumes = endpoint({
  method: 'GET',
  path: '/api/v1/volumes',
  summary: 'Every volume and kept copy, those of removed apps too, and the operations under way.',
  roles: ['reader'],
  scope: 'filtered',
  input: z.object({
    app: z.string().optional(),
    sizes: z.enum(['known', 'measure']).optional().describe('`measure` gives the cells a few seconds to look afresh.'),
  }),
  output: z.object({
    volumes: z.array(volumeSummary),
    operations: z.array(volumeOperation),
    failures: z.array(volumeOperation).describe("Each service's last operation, if that failed within a day."),
  }),
});

export const moveVolumes = endpoint({
  method: 'POST',
  path: '/api/v1/volumes/:app/:service/move',
  summary: "Begins to move a service's volumes, and the service with them, to another cell.",
  roles: [],
  scope: ofApp,
  input: z.object({
    app: z.string(),
    service: z.string(),
    cell: z.string(),
    dryRun: z.boolean().optional().describe('Only check that it could begin.'),
  }),
  output: volumeOperation,
});

export const revertVolumes = endpoint({
  method: 'POST',
  path: '/api/v1/volumes/:app/:service/revert',
  summary: 'Begins to give a service the data of a replaced or set-aside copy, on the cell that has that.',
  roles: [],
  scope: ofApp,
  input: z.object({ app: z.string(), service: z.string(), copy: z.string() }),
  output: volumeOperation,
});

export const removeVolumes = endpoint({
  method: 'POST',
  path: '/api/v1/volume-removals',
  summary: "Begins to delete volumes that are not in use, or kept copies. All must be one service's, on one cell.",
  roles: [],
  scope: { subjects: ({ copies }) => copies.map(({ id }) => appOfName(id)) },
  input: z.object({
    cell: z.string(),
    copies: z
      .array(z.object({ id: z.string(), copy: z.string().optional() }))
      .min(1)
      .max(1000),
  }),
  output: volumeOperation,
});

const oneOperation = z.object({ id: z.string() });

export const getVolumeOperation = endpoint({
  method: 'GET',
  path: '/api/v1/volume-operations/:id',
  summary: 'How far a move, backup, restore or removal has got.',
  roles: ['reader'],
  scope: ofId('volume-operation'),
  input: oneOperation,
  output: volumeOperation,
});

export const cancelVolumeOperation = endpoint({
  method: 'DELETE',
  path: '/api/v1/volume-operations/:id',
  summary: 'Calls an operation off. The service keeps the data that it had.',
  roles: [],
  scope: ofId('volume-operation'),
  input: oneOperation,
  output: volumeOperation,
});
