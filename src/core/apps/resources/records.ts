// What is stored about resources. Like every durable table, these are encrypted in the store.
import * as z from 'zod';
import { resourceStatus, type ResourceStatus } from '../../../api/resources.js';
import { resourceDeclarations } from '../../../manifest/declarations.js';
import type { State } from '../../state/state.js';
import { Table } from '../../state/table.js';

export type Stage = Exclude<ResourceStatus['state'], 'unwanted'>;

const names = z.array(z.string()).readonly();

/** A package from a registry or a mirror. */
export const providerPin = z.object({
  source: z.string(),
  version: z.string(),
  /** Of the server that fetched it first. */
  platform: z.string(),
  /** The `h1:` of the package for that platform. */
  checksum: z.string(),
  /** The `h1:` and `zh:` that were then listed for other platforms, for a standby on another processor. */
  others: names,
});
export type ProviderPin = Readonly<z.infer<typeof providerPin>>;

/** A provider as it was last set up, which is how it is started to delete what has left the manifest. */
const providerSetup = z.object({
  name: z.string(),
  constraint: z.string().optional(),
  /** Absent for one that was placed by hand. */
  package: providerPin.optional(),
  /** With the values of its references. */
  config: z.record(z.string(), z.unknown()).readonly(),
});
export type ProviderSetup = Readonly<z.infer<typeof providerSetup>>;

const resourceRecord = z.object({
  app: z.string(),
  name: z.string(),
  type: z.string(),
  provider: providerSetup,
  providerVersion: z.string().optional(),
  /** The plugin host's record of the object, which has a format version of its own. Null if none is known to exist. */
  object: z.custom<object | null>((value) => typeof value === 'object'),
  /** The attributes of no fixed type, which the object holds as `{ type, value }`. */
  dynamic: names.optional(),
  dependsOn: names,
  /** The attributes that were written out in the manifest, which are the only ones that a plan shows. */
  written: names,
  /** A stage of change is committed before the provider is called, so one that a server loads was interrupted. */
  stage: resourceStatus.shape.state.exclude(['unwanted']),
  since: z.string(),
  problem: z.string().optional(),
  /** Its delete has been confirmed. One that was tried is not `due` again by itself. */
  unwanted: z.object({ due: z.boolean() }).optional(),
  protect: z.literal(true).optional(),
  /** Its names before it was moved, which older revisions still use. */
  formerly: names.optional(),
  /** The texts in the plan of an object that is being made, or could not be. They may name one that exists. */
  planned: z.record(z.string(), z.string()).readonly().optional(),
});
export type ResourceRecord = Readonly<z.infer<typeof resourceRecord>>;

/** The work on an app's resources that its last apply asked for. */
const resourceDeploy = z.object({
  id: z.string(),
  declarations: resourceDeclarations,
  /** The resources that may be replaced. */
  confirmed: names,
  /** By name, the versions of providers that its plan showed. */
  versions: z.record(z.string(), z.string()).optional(),
  /** Those whose creation this deploy stops. What is left of them may be replaced too. */
  halfMade: names.optional(),
  /** It lets the providers finish what they are doing, since no person has asked for anything else. */
  waits: z.literal(true).optional(),
  state: z.enum(['pending', 'done', 'failed']),
  failure: z.string().optional(),
});
export type ResourceDeploy = Readonly<z.infer<typeof resourceDeploy>>;

export const resources = new Table<ResourceRecord>('app-resource', resourceRecord);
const resourcesOfApp = resources.index(({ app }) => app);
/** By app. */
export const resourceDeploys = new Table<ResourceDeploy>('app-resource-deploy', resourceDeploy);

export function resourceKey(app: string, name: string): string {
  return `${app}/${name}`;
}

export function resourcesOf(state: State, app: string): ResourceRecord[] {
  return [...resourcesOfApp(state, app).values()].sort((one, other) => (one.name < other.name ? -1 : 1));
}

export function isChanging({ stage }: ResourceRecord): boolean {
  return stage === 'creating' || stage === 'updating' || stage === 'replacing' || stage === 'deleting';
}

export function mayExist(record: ResourceRecord): boolean {
  return record.object !== null || isChanging(record);
}

/** Its creation was cut short before the provider had named an object, so one may exist that skep cannot reach. */
export function mayBeLost(record: ResourceRecord): boolean {
  return record.object === null && record.stage === 'interrupted';
}

export function statusOf(record: ResourceRecord): ResourceStatus {
  const { name, type, providerVersion, stage, since, problem, unwanted, protect } = record;
  const status = { name, type, providerVersion, since, protected: protect };
  return unwanted?.due && !isChanging(record) ? { ...status, state: 'unwanted' } : { ...status, state: stage, problem };
}
