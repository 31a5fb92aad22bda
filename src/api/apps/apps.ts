import * as z from 'zod';
import { MAX_INSTANCES } from '../../manifest/limits.js';
import { sha256 } from '../artifacts.js';
import { endpoint } from '../endpoint.js';
import { ofApp } from '../scope.js';
import { imageStatus } from '../images.js';
import { resourceConsent } from '../resources.js';
import { secretName, secretValue } from './secret-values.js';
import { appStatus } from './status.js';

export const MAX_LISTED_INSTANCES = 1000;

const name = z.string().min(1).max(255);
/** How many instances of each service to list. */
const instances = z.coerce.number().int().min(0).max(MAX_LISTED_INSTANCES).optional();

/** `key` is the manifest's, such as `env.NAME`. Only values that cannot be secret are shown. */
const fieldChange = z.object({
  key: z.string(),
  change: z.enum(['added', 'changed', 'removed']),
  before: z.string().optional(),
  after: z.string().optional(),
});
export type FieldChange = z.infer<typeof fieldChange>;

/** From the live revision. */
const change = z.object({
  kind: z.enum(['service', 'job']),
  name: z.string(),
  change: z.enum(['added', 'changed', 'scaled', 'unchanged', 'removed']),
  fields: z.array(fieldChange),
});
export type WorkChange = z.infer<typeof change>;

export const applied = z.object({
  app: z.string(),
  revision: z.int(),
  time: z.iso.datetime(),
  changes: z.array(change),
  images: z.array(imageStatus).optional(),
  /** Why there is a new revision, if the manifest is not the reason. */
  cause: z.string().optional(),
});
export type Applied = z.infer<typeof applied>;

const manifestInput = z.object({
  /** YAML or JSON. */
  manifest: z.string(),
  /** What to call the manifest in messages. */
  file: z.string().max(4096).optional(),
  /** Replaces the manifest's `app`. */
  app: name.optional(),
  /** One of the manifest's `environments`. A manifest that has any needs it. */
  environment: z.string().max(255).optional(),
  vars: z.record(z.string(), z.string()).optional(),
  /** For each `source` in the manifest, the hash of its uploaded archive. That of a mount stands under `mount:SOURCE`. */
  sources: z.record(z.string(), sha256).optional(),
  /** For each `env_file` in the manifest, its text. */
  envFiles: z.record(z.string(), z.string()).optional(),
  /** Secrets that an apply sets with the deploy, such as those of the manifest's `secrets`. */
  secrets: z.record(secretName, secretValue).optional(),
});
export type ManifestInput = z.infer<typeof manifestInput>;

const pull = z.boolean().optional().describe("Looks each image's tag up again, even where the manifest is unchanged.");

/** How many of the instances, or runs, that must be started would find a cell. */
const fit = z.object({ name: z.string(), needed: z.int(), fitting: z.int(), obstacle: z.string().optional() });
export type Fit = z.infer<typeof fit>;

export const planApp = endpoint({
  method: 'POST',
  path: '/api/v1/plans',
  summary: 'What applying a manifest would change, and whether that fits. Its sources need not be uploaded.',
  roles: [],
  scope: 'filtered',
  input: manifestInput.extend({ pull }),
  output: z.object({
    app: z.string(),
    /** The live one. */
    revision: z.int().optional(),
    changes: z.array(change),
    images: z.array(imageStatus).optional(),
    builds: z.array(z.array(z.string())).optional().describe('For each build that it would make, those that share it.'),
    fit: z.array(fit),
    /** Why an apply would be refused, such as for a missing secret. */
    obstacles: z.array(z.string()),
  }),
});
export type Plan = z.infer<typeof planApp.output>;

export const applyApp = endpoint({
  method: 'POST',
  path: '/api/v1/apps',
  summary: 'Checks a manifest and begins to deploy it. The server finishes the deploy by itself.',
  roles: [],
  scope: 'filtered',
  input: manifestInput.extend({ resources: resourceConsent.optional(), pull }),
  output: applied,
});

export const listApps = endpoint({
  method: 'GET',
  path: '/api/v1/apps',
  summary: 'The status of every app, without instances.',
  roles: ['reader'],
  scope: 'filtered',
  input: z.object({}),
  output: z.object({ apps: z.array(appStatus) }),
});

export const getApp = endpoint({
  method: 'GET',
  path: '/api/v1/apps/:app',
  summary: 'The status of an app.',
  roles: ['reader'],
  scope: ofApp,
  input: z.object({ app: name, instances }),
  output: appStatus,
});

export const watchApp = endpoint({
  method: 'GET',
  path: '/api/v1/apps/:app/watch',
  summary: 'The status of an app now and after changes, until it is gone.',
  roles: ['reader'],
  scope: ofApp,
  input: z.object({ app: name, instances }),
  output: appStatus,
  responds: 'lines',
});

export const scaleService = endpoint({
  method: 'PUT',
  path: '/api/v1/apps/:app/services/:service/instances',
  summary: 'Sets the number of instances of a service, until the next apply.',
  roles: [],
  scope: ofApp,
  input: z.object({ app: name, service: name, instances: z.int().min(0).max(MAX_INSTANCES) }),
  output: z.object({
    before: z.int(),
    time: z.iso.datetime(),
    pausesAutoscaling: z
      .boolean()
      .optional()
      .describe('The service scaled by its CPU use, and will again after the next apply.'),
  }),
});

export const rollBackApp = endpoint({
  method: 'POST',
  path: '/api/v1/apps/:app/rollback',
  summary: 'Begins to deploy a kept revision again: by default the last one that was live before the newest.',
  roles: [],
  scope: ofApp,
  input: z.object({
    app: name,
    revision: z.int().min(1).optional(),
    currentSecrets: z.boolean().optional().describe("Today's values of the secrets, not those that the revision had."),
  }),
  output: applied.extend({
    target: z.int().optional().describe('The revision that is deployed again.'),
    olderSecrets: z
      .array(z.string())
      .optional()
      .describe("The secrets that are deployed with another value than today's."),
  }),
});

export type RolledBack = z.infer<typeof rollBackApp.output>;

export const restartApp = endpoint({
  method: 'POST',
  path: '/api/v1/apps/:app/restart',
  summary: 'Begins a deploy that replaces the instances of one service, or of all, with equal ones.',
  roles: [],
  scope: ofApp,
  input: z.object({ app: name, service: name.optional() }),
  output: applied,
});

export const removeApp = endpoint({
  method: 'DELETE',
  path: '/api/v1/apps/:app',
  summary: "Stops an app's instances and runs. The app is gone once the instances have stopped.",
  roles: [],
  scope: ofApp,
  /** An app that has resources is removed only with `deleteResources`. */
  input: z.object({ app: name, deleteResources: z.stringbool().optional() }),
  output: z.object({}),
});
