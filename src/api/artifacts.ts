import * as z from 'zod';
import { endpoint } from './endpoint.js';

export const sha256 = z.string().regex(/^[0-9a-f]{64}$/, 'must be a SHA-256 in lower-case hex');
const artifact = z.object({ sha256 });

export const findArtifact = endpoint({
  method: 'GET',
  path: '/api/v1/artifacts/:sha256/presence',
  summary: 'Whether the server has this archive, so that it need not be uploaded.',
  roles: [],
  input: artifact,
  output: z.object({ stored: z.boolean() }),
});

export const uploadArtifact = endpoint({
  method: 'PUT',
  path: '/api/v1/artifacts/:sha256',
  summary: 'Stores the tar archive of a source folder, for an hour or for as long as a kept revision uses it.',
  roles: [],
  input: artifact.extend({
    bytes: z.coerce.number().int().nonnegative().optional().describe('Its size, so that it can be refused at once.'),
  }),
  output: z.object({ bytes: z.int() }),
  upload: true,
});

export const downloadArtifact = endpoint({
  method: 'GET',
  path: '/api/v1/artifacts/:sha256',
  summary: 'The archive of a source folder.',
  roles: ['cell'],
  input: artifact,
  output: z.never(),
  responds: 'bytes',
});
