import * as z from 'zod';
import { NAME_PATTERN, NAME_RULE } from '../../manifest/names.js';
import { endpoint } from '../endpoint.js';
import { ofApp } from '../scope.js';
import { applied } from './apps.js';
import { secretName as name, secretValue as value } from './secret-values.js';

export const MAX_SECRETS_PER_APP = 1000;

const app = z.string().regex(NAME_PATTERN, `is not the name of an app: ${NAME_RULE}`);

export const secretInfo = z.object({
  app: z.string(),
  name: z.string(),
  /** Counts its values, from 1. */
  version: z.int(),
  updatedAt: z.iso.datetime(),
  by: z.string().optional(),
});
export type SecretInfo = z.infer<typeof secretInfo>;

export const putSecret = endpoint({
  method: 'PUT',
  path: '/api/v1/secrets/:app/:name',
  summary: 'Sets a secret, and begins a deploy of whatever uses it. The app need not exist yet.',
  roles: [],
  scope: ofApp,
  input: z.object({
    app,
    name,
    value,
  }),
  output: z.object({ version: z.int(), deploy: applied.optional(), warning: z.string().optional() }),
});
export type SecretSet = z.infer<typeof putSecret.output>;

export const importSecrets = endpoint({
  method: 'POST',
  path: '/api/v1/secrets/:app',
  summary: 'Sets several secrets, all or none, and begins one deploy of whatever uses them. Others stay as they are.',
  roles: [],
  scope: ofApp,
  input: z.object({ app, values: z.record(name, value) }),
  output: z.object({
    secrets: z.array(
      z.object({
        name: z.string(),
        version: z.int(),
        change: z.enum(['added', 'changed', 'unchanged']),
        warning: z.string().optional(),
      }),
    ),
    deploy: applied.optional(),
  }),
});
export type SecretsImported = z.infer<typeof importSecrets.output>;

export const getSecrets = endpoint({
  method: 'GET',
  path: '/api/v1/secrets',
  summary: 'The secrets of one app or of all, without their values.',
  roles: ['reader'],
  scope: 'filtered',
  input: z.object({ app: app.optional() }),
  output: z.object({ secrets: z.array(secretInfo) }),
});

export const deleteSecret = endpoint({
  method: 'DELETE',
  path: '/api/v1/secrets/:app/:name',
  summary: 'Removes a secret that its app does not use.',
  roles: [],
  scope: ofApp,
  input: z.object({ app, name }),
  output: z.object({}),
});
