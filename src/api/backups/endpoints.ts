import * as z from 'zod';
import { endpoint } from '../endpoint.js';
import { appNamed, ofApp } from '../scope.js';
import { volumeOperation } from '../volumes/operations.js';
import { snapshot } from './repository.js';

const name = z.string().regex(/^[a-z0-9][a-z0-9_-]{0,254}$/, 'must be the name of an app or a service');
const ofService = z.object({ app: name, service: name });
const snapshotId = z.string().regex(/^([0-9a-f]{4,64}|latest)$/, 'must be the id of a snapshot, or latest');

export const backUpVolumes = endpoint({
  method: 'POST',
  path: '/api/v1/volumes/:app/:service/backup',
  summary: "Begins to back up a service's volumes.",
  roles: [],
  scope: ofApp,
  input: ofService,
  output: volumeOperation,
});

export const listSnapshots = endpoint({
  method: 'GET',
  path: '/api/v1/volumes/:app/:service/snapshots',
  summary: "A service's snapshots in the repository, the oldest first.",
  roles: ['reader'],
  scope: ofApp,
  input: ofService,
  output: z.object({ snapshots: z.array(snapshot), cluster: z.string().describe("This cluster's id.") }),
});

export const restoreVolumes = endpoint({
  method: 'POST',
  path: '/api/v1/volumes/:app/:service/restore',
  summary: "Begins to replace a service's volumes with a snapshot. The replaced data is kept.",
  roles: [],
  scope: { subjects: ({ app, from }) => [appNamed(app), appNamed(from?.app ?? app)] },
  input: ofService.extend({
    snapshot: snapshotId.optional().describe('By default the latest.'),
    from: ofService.optional().describe("The service whose snapshot it is, if not this one's."),
    cell: z.string().optional().describe("By default the service's own if that is connected, or else the best."),
    dryRun: z.boolean().optional().describe('Only check that it could begin.'),
  }),
  output: volumeOperation,
});

export const readDump = endpoint({
  method: 'GET',
  path: '/api/v1/volumes/:app/:service/snapshots/:snapshot/dump',
  summary: 'What `backup.command` wrote for this snapshot.',
  roles: [],
  scope: ofApp,
  input: ofService.extend({ snapshot: snapshotId }),
  output: z.unknown(),
  responds: 'bytes',
});

export const backUpStore = endpoint({
  method: 'POST',
  path: '/api/v1/backup/repository',
  summary: "Backs up the server's store to the repository. Its one line comes when that has ended.",
  roles: [],
  scope: 'cluster',
  input: z.object({ ifDue: z.boolean().optional().describe('Only wait for a backup that is due anyway.') }),
  output: z.object({ snapshot: z.string().optional(), error: z.string().optional() }),
  responds: 'lines',
});
