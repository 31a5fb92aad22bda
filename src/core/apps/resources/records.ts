// What is stored about resources. Like every durable table, these are encrypted in the store.
import type { ResourceStatus } from '../../../api/resources.js';
import type { Declarations } from '../../../manifest/declarations.js';
import type { State } from '../../state/state.js';
import { Table } from '../../state/table.js';

export type Stage = Exclude<ResourceStatus['state'], 'unwanted'>;

/** A provider as it was last set up, which is how it is started to delete what has left the manifest. */
export interface ProviderSetup {
  readonly name: string;
  readonly constraint?: string;
  /** With the values of its references. */
  readonly config: Readonly<Record<string, unknown>>;
}

export interface ResourceRecord {
  readonly app: string;
  readonly name: string;
  readonly type: string;
  readonly provider: ProviderSetup;
  readonly providerVersion?: string;
  /** The plugin host's record of the object, which has a format version of its own. Null if none is known to exist. */
  readonly object: object | null;
  /** The attributes of no fixed type, which the object holds as `{ type, value }`. */
  readonly dynamic?: readonly string[];
  readonly dependsOn: readonly string[];
  /** The attributes that were written out in the manifest, which are the only ones that a plan shows. */
  readonly written: readonly string[];
  /** A stage of change is committed before the provider is called, so one that a server loads was interrupted. */
  readonly stage: Stage;
  readonly since: string;
  readonly problem?: string;
  /** Its delete has been confirmed. One that was tried is not `due` again by itself. */
  readonly unwanted?: { readonly due: boolean };
}

/** The work on an app's resources that its last apply asked for. */
export interface ResourceDeploy {
  readonly id: string;
  readonly declarations: Declarations;
  /** The resources that may be replaced. */
  readonly confirmed: readonly string[];
  readonly state: 'pending' | 'done' | 'failed';
  readonly failure?: string;
}

export const resources = new Table<ResourceRecord>('app-resource');
/** By app. */
export const resourceDeploys = new Table<ResourceDeploy>('app-resource-deploy');

export function resourceKey(app: string, name: string): string {
  return `${app}/${name}`;
}

export function resourcesOf(state: State, app: string): ResourceRecord[] {
  return [...resources.all(state).values()]
    .filter((record) => record.app === app)
    .sort((one, other) => (one.name < other.name ? -1 : 1));
}

export function isChanging({ stage }: ResourceRecord): boolean {
  return stage === 'creating' || stage === 'updating' || stage === 'replacing' || stage === 'deleting';
}

export function mayExist(record: ResourceRecord): boolean {
  return record.object !== null || isChanging(record);
}

export function statusOf(record: ResourceRecord): ResourceStatus {
  const { name, type, providerVersion, stage, since, problem, unwanted } = record;
  if (unwanted?.due && !isChanging(record)) return { name, type, providerVersion, state: 'unwanted', since };
  return { name, type, providerVersion, state: stage, since, problem };
}
