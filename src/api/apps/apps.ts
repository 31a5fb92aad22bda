import * as z from 'zod';
import { MAX_INSTANCES } from '../../manifest/limits.js';
import { sha256 } from '../artifacts.js';
import { endpoint } from '../endpoint.js';
import { appStatus } from './status.js';

export const MAX_LISTED_INSTANCES = 1000;

const name = z.string().min(1).max(255);
/** How many instances of each service to list. */
const instances = z.coerce.number().int().min(0).max(MAX_LISTED_INSTANCES).optional();

const change = z.object({
  kind: z.enum(['service', 'job']),
  name: z.string(),
  change: z.enum(['added', 'changed', 'scaled', 'unchanged', 'removed']),
});
export type WorkChange = z.infer<typeof change>;

const applied = z.object({ app: z.string(), revision: z.int(), time: z.iso.datetime(), changes: z.array(change) });
export type Applied = z.infer<typeof applied>;

export const applyApp = endpoint({
  method: 'POST',
  path: '/api/v1/apps',
  summary: 'Checks a manifest and begins to deploy it. The server finishes the deploy by itself.',
  roles: [],
  input: z.object({
    /** YAML or JSON. */
    manifest: z.string(),
    /** What to call the manifest in messages. */
    file: z.string().max(4096).optional(),
    /** Replaces the manifest's `app`. */
    app: name.optional(),
    vars: z.record(z.string(), z.string()).optional(),
    /** For each `source` in the manifest, the hash of its uploaded archive. */
    sources: z.record(z.string(), sha256).optional(),
  }),
  output: applied,
});

export const listApps = endpoint({
  method: 'GET',
  path: '/api/v1/apps',
  summary: 'The status of every app, without instances.',
  roles: ['reader'],
  input: z.object({}),
  output: z.object({ apps: z.array(appStatus) }),
});

export const getApp = endpoint({
  method: 'GET',
  path: '/api/v1/apps/:app',
  summary: 'The status of an app.',
  roles: ['reader'],
  input: z.object({ app: name, instances }),
  output: appStatus,
});

export const watchApp = endpoint({
  method: 'GET',
  path: '/api/v1/apps/:app/watch',
  summary: 'The status of an app now and after changes, until it is gone.',
  roles: ['reader'],
  input: z.object({ app: name, instances }),
  output: appStatus,
  responds: 'lines',
});

export const scaleService = endpoint({
  method: 'PUT',
  path: '/api/v1/apps/:app/services/:service/instances',
  summary: 'Sets the number of instances of a service, until the next apply.',
  roles: [],
  input: z.object({ app: name, service: name, instances: z.int().min(0).max(MAX_INSTANCES) }),
  output: z.object({ before: z.int(), time: z.iso.datetime() }),
});

export const removeApp = endpoint({
  method: 'DELETE',
  path: '/api/v1/apps/:app',
  summary: "Stops an app's instances and runs. The app is gone once the instances have stopped.",
  roles: [],
  input: z.object({ app: name }),
  output: z.object({}),
});
