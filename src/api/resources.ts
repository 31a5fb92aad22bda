// An app's resources: objects that Terraform providers make. No route here gives out an attribute that a provider set.
import * as z from 'zod';
import { endpoint } from './endpoint.js';
import { ofApp } from './scope.js';

const app = z.string().min(1).max(255);

export const resourceStatus = z.object({
  name: z.string(),
  type: z.string(),
  /** Absent if the provider's file name has none. */
  providerVersion: z.string().optional(),
  /**
   * `interrupted` lost its provider or server in mid-change, so more or less may exist than is recorded. `unwanted` has
   * left the manifest, and is deleted once nothing that runs uses it.
   */
  state: z.enum(['ready', 'creating', 'updating', 'replacing', 'deleting', 'unwanted', 'failed', 'interrupted']),
  since: z.iso.datetime(),
  /** Why it is `failed` or `interrupted`. */
  problem: z.string().optional(),
  /** Nothing may replace or delete it. */
  protected: z.boolean().optional(),
});
export type ResourceStatus = z.infer<typeof resourceStatus>;

export const listResources = endpoint({
  method: 'GET',
  path: '/api/v1/apps/:app/resources',
  summary: "An app's resources, by name. An app that does not exist has none.",
  roles: ['reader'],
  scope: ofApp,
  input: z.object({ app }),
  output: z.object({ resources: z.array(resourceStatus) }),
});

const attributeChange = z.object({
  name: z.string(),
  /** As JSON. Each is left out unless the manifest wrote it out and the provider does not call it sensitive. */
  before: z.string().optional(),
  after: z.string().optional(),
  /** Why `after` is left out. */
  hidden: z.enum(['sensitive', 'unknown']).optional(),
  forcesReplacement: z.boolean(),
});
export type AttributeChange = z.infer<typeof attributeChange>;

const resourceChange = z.object({
  name: z.string(),
  type: z.string(),
  action: z.enum(['none', 'create', 'update', 'replace', 'delete']),
  attributes: z.array(attributeChange),
  /** The services and jobs that may get new values from it. */
  affects: z.array(z.string()),
  note: z.string().optional(),
  /** The name whose object it takes over. Unless more changes, the action is `update` and no provider is at work. */
  movedFrom: z.string().optional(),
  /** It takes over an existing object. The same holds for the action. */
  imported: z.boolean().optional(),
  /** A resource that leaves the manifest, and looks like this new one under another name. */
  suggestedMovedFrom: z.string().optional(),
  /** The `APP/NAME` of another resource with the same object, which is therefore not deleted. */
  sharedWith: z.string().optional(),
  /** What may yet fail in the apply. */
  warnings: z.array(z.string()).optional(),
});
export type ResourceChange = z.infer<typeof resourceChange>;

/** A provider that is to run from another package than before. */
const providerChange = z.object({
  name: z.string(),
  source: z.string(),
  version: z.string(),
  /** The version that was pinned. */
  before: z.string().optional(),
  /** The package's `h1:`, as in a Terraform lock file. */
  checksum: z.string(),
  /** The id of the OpenPGP key, if a signature was checked for this plan. */
  signedBy: z.string().optional(),
  warnings: z.array(z.string()),
});
export type ProviderChange = z.infer<typeof providerChange>;

const resourcePlan = z.object({
  changes: z.array(resourceChange),
  providers: z.array(providerChange).optional(),
  /** There if the providers have nothing to do or to record. */
  settled: z.string().optional(),
});
export type ResourcePlan = z.infer<typeof resourcePlan>;

/** What an apply takes over from the plan that came before it. */
export const resourceConsent = z.object({
  /** The resources that may be replaced or deleted. */
  confirmed: z.array(z.string()).optional(),
  /** Spares the providers a second look, and the app a new revision, unless a resource has changed since. */
  settled: z.string().optional(),
  /** By name, the versions of the plan's `providers`. */
  versions: z.record(z.string(), z.string().max(100)).optional(),
});
export type ResourceConsent = z.infer<typeof resourceConsent>;

export function versionsIn({ providers = [] }: Pick<ResourcePlan, 'providers'>): ResourceConsent['versions'] {
  return providers.length > 0 ? Object.fromEntries(providers.map(({ name, version }) => [name, version])) : undefined;
}

export const planResources = endpoint({
  method: 'POST',
  path: '/api/v1/resources/plan',
  summary:
    "Asks the providers what applying a manifest would do to an app's resources. One line, however long that takes.",
  roles: [],
  scope: 'filtered',
  input: z.object({
    manifest: z.string(),
    file: z.string().max(4096).optional(),
    app: app.optional(),
    environment: z.string().max(255).optional(),
    vars: z.record(z.string(), z.string()).optional(),
    /** Takes the newest version of each provider with a `source` that fits, whatever is pinned. */
    pull: z.boolean().optional(),
  }),
  output: z.union([resourcePlan, z.object({ failure: z.string() })]),
  responds: 'lines',
});

const progress = z.union([
  /** `output` is a provisioner's. */
  z.object({ kind: z.enum(['step', 'output']), name: z.string(), text: z.string(), position: z.number() }),
  z.object({ kind: z.literal('ended'), failure: z.string().optional() }),
]);
export type ResourceProgress = z.infer<typeof progress>;

export const followResources = endpoint({
  method: 'GET',
  path: '/api/v1/apps/:app/resources/progress',
  summary: "What an app's last apply does to its resources, until that has ended.",
  roles: [],
  scope: ofApp,
  input: z.object({ app, after: z.coerce.number().optional() }),
  output: progress,
  responds: 'lines',
});

export const forgetResource = endpoint({
  method: 'DELETE',
  path: '/api/v1/apps/:app/resources/:name',
  summary: 'Drops the record of a resource, and leaves the object itself as it is.',
  roles: [],
  scope: ofApp,
  input: z.object({ app, name: z.string().min(1).max(255) }),
  output: z.object({}),
});
