// What is stored about apps. An app's document changes with a deploy or a scaling, never with a single instance.
import type { Run } from '../../api/apps/runs.js';
import type { Crash, RevisionStatus } from '../../api/apps/status.js';
import type { PublicRoute, Spec } from '../../manifest/manifest.js';
import { nearest } from '../../manifest/names.js';
import { refuse, type Refused } from '../decision.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import { MILLISECOND_NS } from '../time.js';

/** One of the immutable desired LRPs of a service. */
export interface ServiceLrp {
  readonly service: string;
  /** The revision that brought it. Later ones that leave the service alone go on using it. */
  readonly revision: number;
  readonly processGuid: string;
  readonly instances: number;
  /**
   * A service has at most one that is `serving`, for the live revision, and one that is `incoming`, for the revision
   * that is deploying. An `outgoing` one is no longer desired, and is listed until its instances have stopped.
   */
  readonly role: 'serving' | 'incoming' | 'outgoing';
}

export interface App {
  readonly name: string;
  readonly createdAt: string;
  /** The oldest first, with at most one `live`, and none but the last `deploying`. Empty while the app is removed. */
  readonly revisions: readonly RevisionStatus[];
  readonly lrps: readonly ServiceLrp[];
}

export interface Work {
  readonly name: string;
  readonly spec: Spec;
  readonly routes?: readonly PublicRoute[];
}

/** What one apply asked for, but for the numbers of instances. It never changes. */
export interface Revision {
  readonly services: readonly Work[];
  readonly jobs: readonly Work[];
}

export interface StoredRun extends Run {
  /** Kept from being dropped until the run has ended. */
  readonly artifact?: string;
}

export const apps = new Table<App>('app');
export const revisions = new Table<Revision>('app-revision');
/** The last crash of each listed LRP, by process guid. */
export const crashes = new Table<Crash>('app-crash');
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

export function isoTime(ns: bigint): string {
  return new Date(Number(ns / MILLISECOND_NS)).toISOString();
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
