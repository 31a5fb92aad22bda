import * as z from 'zod';
import { endpoint } from './endpoint.js';
import { ofApp } from './scope.js';

export const sha256 = z.string().regex(/^[0-9a-f]{64}$/, 'must be a SHA-256 in lower-case hex');
const artifact = z.object({ sha256 });

export const findArtifact = endpoint({
  method: 'GET',
  path: '/api/v1/artifacts/:sha256/presence',
  summary: 'Whether the server has this archive, so that it need not be uploaded.',
  roles: [],
  scope: 'filtered',
  input: artifact,
  output: z.object({ stored: z.boolean() }),
});

export const uploadArtifact = endpoint({
  method: 'PUT',
  path: '/api/v1/artifacts/:sha256',
  summary: 'Stores the tar archive of a source folder, for an hour or for as long as a kept revision uses it.',
  roles: [],
  scope: 'filtered',
  input: artifact.extend({
    bytes: z.coerce.number().int().nonnegative().optional().describe('Its size, so that it can be refused at once.'),
  }),
  output: z.object({ bytes: z.int() }),
  upload: true,
});

export const describeLastSource = endpoint({
  method: 'GET',
  path: '/api/v1/apps/:app/sources/:name',
  summary: 'The newest archive of a service or job, with what an upload of changes needs to know of it.',
  roles: [],
  scope: ofApp,
  input: z.object({
    app: z.string().max(255),
    name: z.string().max(255),
    mount: z.string().max(4096).optional().describe('The path of one of its mounts, in place of its source.'),
  }),
  output: z.object({
    sha256: sha256.optional().describe('Absent if there is none.'),
    index: z.string().describe('In base64, for each entry: 8 bytes of its SHA-256, and 4 of its length.'),
  }),
});

export const uploadChanges = endpoint({
  method: 'PUT',
  path: '/api/v1/artifacts/:sha256/changes',
  summary: 'Stores an archive that is given as a compressed list of new bytes and of ranges of a stored archive.',
  roles: [],
  scope: 'filtered',
  input: artifact.extend({
    bytes: z.coerce.number().int().nonnegative().describe('The size of the whole archive.'),
    base: sha256.optional().describe('The stored archive.'),
  }),
  output: z.object({ bytes: z.int() }),
  upload: true,
});

export const downloadArtifact = endpoint({
  method: 'GET',
  path: '/api/v1/artifacts/:sha256',
  summary: 'The archive of a source folder.',
  roles: ['cell'],
  scope: 'cluster',
  input: artifact,
  output: z.never(),
  responds: 'bytes',
});
