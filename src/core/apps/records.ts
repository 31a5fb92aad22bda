// What is stored about apps. An app's document changes with a deploy or a scaling, never with a single instance.
import type { Run } from '../../api/apps/runs.js';
import type { Crash, RevisionStatus } from '../../api/apps/status.js';
import type { Manifest, Pairs, Service, Spec } from '../../manifest/manifest.js';
import { nearest } from '../../manifest/names.js';
import { refuse, type Refused } from '../decision.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';

/** One of the immutable desired LRPs of a service. */
export interface ServiceLrp {
  readonly service: string;
  /** The revision that brought it. Later ones that leave the service alone go on using it. */
  readonly revision: number;
  readonly processGuid: string;
  /** How many the service is to have. */
  readonly instances: number;
  /** How many it has for now, which in a rollout is fewer. */
  readonly count: number;
  readonly surge: number;
  readonly hasVolumes?: true;
  /**
   * A service has at most one that is `serving`, for the live revision, and one that is `incoming`, for the revision
   * that is deploying. An `outgoing` one serves until another has taken its place, and is listed until it has stopped.
   */
  readonly role: 'serving' | 'incoming' | 'outgoing';
  /** For an incoming one: all that it comes after is done. */
  readonly started?: true;
}

/** A service's private port, which it keeps for life. */
export interface PrivatePort {
  readonly service: string;
  readonly on: 'router' | 'cell';
  readonly port: number;
}

/** How far the deploying revision has got. */
export interface Deploy {
  /** It has no LRPs yet, and of its values only the secrets. */
  readonly preparing?: true;
  /** Services that get new instances even if nothing about them differs. */
  readonly restarts?: readonly string[];
  /** It is the live revision again, made only to be prepared. */
  readonly repeats?: true;
  readonly skipsJobs?: true;
  /** The jobs that have succeeded and the services that have been healthy. */
  readonly done: readonly string[];
  /** The id of each job's first attempt. */
  readonly runs: Readonly<Pairs>;
}

export interface App {
  readonly name: string;
  readonly createdAt: string;
  /** The oldest first, with at most one `live`, and none but the last `deploying`. Empty while the app is removed. */
  readonly revisions: readonly RevisionStatus[];
  readonly lrps: readonly ServiceLrp[];
  readonly ports: readonly PrivatePort[];
  /** There exactly while a revision is `deploying`. */
  readonly deploy?: Deploy;
}

/** What one apply asked for. It never changes: the numbers of instances that count are the LRPs'. */
export type Revision = Readonly<Omit<Manifest, 'app'>>;

/** By reference, such as `secrets.api_key`. */
export type Values = Readonly<Record<string, string>>;

export interface StoredRun extends Run {
  /** Kept from being dropped until the run has ended. */
  readonly artifact?: string;
  /** For one that may be, or is, a retry: what it takes to start it. */
  readonly recipe?: {
    readonly spec: Spec;
    readonly timeoutMs?: number;
    readonly retries: number;
    readonly attached?: boolean;
  };
}

export const apps = new Table<App>('app');
export const revisions = new Table<Revision>('app-revision');
/** The last crash of each listed LRP, by process guid. */
export const crashes = new Table<Crash>('app-crash');
/** The late values of each revision, under its key, and of each unfinished run, under its id. They are never shown. */
export const pinnedValues = new Table<Values>('app-values');
export const runs = new Table<StoredRun>('app-run');

export function revisionKey(app: string, number: number): string {
  return `${app}/${number}`;
}

export function revisionIn(app: App, wanted: RevisionStatus['state']): RevisionStatus | undefined {
  return app.revisions.find(({ state }) => state === wanted);
}

/** The revision that the app is heading for, or has. Failing both, the one that failed, whose jobs may be the cure. */
export function currentRevision(app: App): RevisionStatus | undefined {
  return revisionIn(app, 'deploying') ?? revisionIn(app, 'live') ?? app.revisions.at(-1);
}

export function contentOf(state: State, app: App, revision: RevisionStatus | undefined): Revision {
  return (revision && revisions.get(state, revisionKey(app.name, revision.number))) ?? { services: [], jobs: [] };
}

/** What the live revision and the deploying one ask for. */
export function activeContents(state: State, app: App): Revision[] {
  return app.revisions
    .filter((one) => one.state === 'live' || one.state === 'deploying')
    .map((one) => contentOf(state, app, one));
}

export function valuesOf(state: State, app: App, revision: number): Values {
  return pinnedValues.get(state, revisionKey(app.name, revision)) ?? {};
}

/** A service as the revision that brought this LRP had it. That is kept for as long as the LRP is desired. */
export function serviceOf(state: State, app: App, { revision, service }: ServiceLrp): Service {
  return revisions.get(state, revisionKey(app.name, revision))!.services.find(({ name }) => name === service)!;
}

/** The LRP that a service is heading for, or has. An incoming one is always listed after the serving one. */
export function goalOf(lrps: readonly ServiceLrp[], service: string): ServiceLrp | undefined {
  return lrps.findLast((lrp) => lrp.service === service && lrp.role !== 'outgoing');
}

export function lrpsByService({ lrps }: App): Map<string, ServiceLrp[]> {
  const byService = new Map<string, ServiceLrp[]>();
  for (const lrp of lrps) byService.set(lrp.service, [...(byService.get(lrp.service) ?? []), lrp]);
  return byService;
}

export function noSuchApp(state: State, name: string): Refused {
  const similar = nearest(name, [...apps.all(state).keys()]);
  const hint = similar?.close && similar.name !== name ? `Did you mean "${similar.name}"?` : 'skep status lists them.';
  return refuse('ResourceNotFound', `there is no app ${JSON.stringify(name)}. ${hint}`);
}

export function noSuchWork(app: string, kind: string, name: string, known: readonly string[]): Refused {
  const hint = known.length > 0 ? `It has ${known.join(', ')}.` : 'It has none.';
  return refuse('ResourceNotFound', `${app} has no ${kind} ${JSON.stringify(name)}. ${hint}`);
}
