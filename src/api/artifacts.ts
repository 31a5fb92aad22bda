import * as z from 'zod';
import { endpoint } from './endpoint.js';

const artifact = z.object({ sha256: z.string().regex(/^[0-9a-f]{64}$/, 'must be a SHA-256 in lower-case hex') });

export const downloadArtifact = endpoint({
  method: 'GET',
  path: '/api/v1/artifacts/:sha256',
  summary: 'The archive of a source folder.',
  roles: ['cell'],
  input: artifact,
  output: z.never(),
  responds: 'bytes',
});
