import * as z from 'zod';
import { endpoint } from './endpoint.js';

export const takeBackup = endpoint({
  method: 'GET',
  path: '/api/v1/backup',
  summary: 'A backup file: the whole store as it was at one moment, still encrypted.',
  roles: [],
  scope: 'cluster',
  input: z.object({}),
  output: z.unknown(),
  responds: 'bytes',
});

export const rotateKey = endpoint({
  method: 'POST',
  path: '/api/v1/key/rotate',
  summary: 'Encrypts everything with a new key, and reports its progress. It stops if the caller goes.',
  roles: [],
  scope: 'cluster',
  input: z.object({}),
  output: z.object({
    /** The label of the key that encrypts from now on. */
    key: z.string(),
    /** Whether the server made that key. Otherwise it is the first in the file that the server was given. */
    generated: z.boolean(),
    reencrypted: z.int(),
    /** Only in the last line of a rotation that finished: the keys in the file that the store does not need. */
    unused: z.array(z.string()).optional(),
    /** Only in the last line of one that did not: why. */
    error: z.string().optional(),
  }),
  responds: 'lines',
});
