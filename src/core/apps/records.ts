// What is stored about apps. An app's document changes with a deploy or a scaling, never with a single instance.
import * as z from 'zod';
import { run } from '../../api/apps/runs.js';
import { crash, type Crash, revisionStatus, type RevisionStatus } from '../../api/apps/status.js';
import { appManifest, pairs, type Service, type Work, workSpec } from '../../manifest/manifest.js';
import { groupBy } from '../groups.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import { upgradeApp } from './upgrades.js';

const names = z.array(z.string()).readonly();

/** One of the immutable desired LRPs of a service. */
const serviceLrp = z.object({
  service: z.string(),
  /** The revision that brought it. Later ones that leave the service alone go on using it. */
  revision: z.int(),
  processGuid: z.string(),
  /** How many instances the service should have. */
  instances: z.int(),
  /** How many instances this LRP has now. During a rollout that is fewer. */
  count: z.int(),
  surge: z.int(),
  hasVolumes: z.literal(true).optional(),
  /** For a per-cell service: the cell of each index, or nothing where one has gone. `count` of them are set. */
  cells: names.optional(),
  /**
   * A service has at most one that is `serving`, for the live revision, and one that is `incoming`, for the revision
   * that is deploying. An `outgoing` one serves until another has taken its place, and is listed until it has stopped.
   */
  role: z.enum(['serving', 'incoming', 'outgoing']),
  /** For an incoming LRP: the jobs and services in its `after` are done, so it may roll. */
  started: z.literal(true).optional(),
  /** For a serving one whose numbers the deploy has changed: what they go back to if it fails. */
  beforeDeploy: z.object({ instances: z.int(), surge: z.int() }).optional(),
});
export type ServiceLrp = Readonly<z.infer<typeof serviceLrp>>;

/** A service's private port, which it keeps for life. */
const privatePort = z.object({ service: z.string(), on: z.enum(['router', 'cell']), port: z.int() });
export type PrivatePort = Readonly<z.infer<typeof privatePort>>;

/** The deploy waits for resources, images or builds. Its revision has no LRPs yet, and no late values but secrets. */
const preparing = z.object({
  phase: z.literal('preparing'),
  /** Services that get new instances even if nothing about them differs. */
  restarts: names,
  /** Whether the jobs that services come after run. With `if-changed` they do if any service gets new instances. */
  jobs: z.enum(['run', 'skip', 'if-changed']),
});
export type Preparing = Readonly<z.infer<typeof preparing>>;

const rolling = z.object({
  phase: z.literal('rolling'),
  jobs: z.enum(['run', 'skip']),
  /** The jobs that have succeeded and the services that have been healthy. */
  done: names,
  /** The id of each job's first attempt, and of each service's fetch. */
  runs: pairs.readonly(),
});
export type Rolling = Readonly<z.infer<typeof rolling>>;

const storedApp = z.object({
  name: z.string(),
  createdAt: z.string(),
  /** The oldest first, with at most one `live`, and none but the last `deploying`. Empty while the app is removed. */
  revisions: z.array(revisionStatus).readonly(),
  lrps: z.array(serviceLrp).readonly(),
  ports: z.array(privatePort).readonly(),
  /** Services with `autoscale` that keep the number that `skep scale` gave them, until the next apply. */
  scaledByHand: names.optional(),
  /** How far the deploying revision has got. It is there exactly while there is one. */
  deploy: z.discriminatedUnion('phase', [preparing, rolling]).optional(),
});
export type App = Readonly<z.infer<typeof storedApp>>;
export type PreparingApp = App & { readonly deploy: Preparing };
export type RollingApp = App & { readonly deploy: Rolling };

/** What one apply asked for. It never changes: the numbers of instances that count are the LRPs'. */
const storedRevision = appManifest.omit({ app: true });
export type Revision = Readonly<z.infer<typeof storedRevision>>;

/** By reference, such as `secrets.api_key`. */
export type Values = Readonly<Record<string, string>>;

const storedRun = run.extend({
  /** It only brings a service's image and source to a cell, and is not listed. */
  isFetch: z.literal(true).optional(),
  /** The archive of its source, which the server keeps until the run has ended. */
  artifact: z.string().optional(),
  /** The archives of its `mounts`, which are kept in the same way. */
  mounted: z.array(z.string()).optional(),
  /** What the server needs to start a retry. Only a run with `retries` has it. */
  recipe: z
    .object({ spec: workSpec, timeoutMs: z.number().optional(), retries: z.int(), attached: z.boolean().optional() })
    .optional(),
});
export type StoredRun = Readonly<z.infer<typeof storedRun>>;

export const apps = new Table<App>('app', storedApp, upgradeApp);
export const revisions = new Table<Revision>('app-revision', storedRevision);
/** The last crash of each listed LRP, by process guid. */
export const crashes = new Table<Crash>('app-crash', crash);
/** The late values of each revision, under its key, and of each unfinished run, under its id. They are never shown. */
export const pinnedValues = new Table<Values>('app-values', z.record(z.string(), z.string()));
export const runs = new Table<StoredRun>('app-run', storedRun);

export const runsOfApp = runs.index(({ app }) => app);
/** By APP/NAME. */
export const runsOfJob = runs.index(({ app, name }) => app && `${app}/${name}`);
export const unfinishedRunsOfApp = runs.index(({ app, endedAt }) => (endedAt ? undefined : app));
export const unfinishedRunsOfJob = runs.index(({ app, name, endedAt }) =>
  app && !endedAt ? `${app}/${name}` : undefined,
);
export const appsByScaling = apps.index(({ lrps }) => (lrps.some(({ cells }) => cells) ? 'per-cell' : undefined));
const appsByActivity = apps.index(({ deploy }) => deploy && 'deploying');

export function deployingApps(state: State): Iterable<App> {
  return appsByActivity(state, 'deploying').values();
}

export function isPreparing(app: App): app is PreparingApp {
  return app.deploy?.phase === 'preparing';
}

export function isRolling(app: App): app is RollingApp {
  return app.deploy?.phase === 'rolling';
}

export function revisionKey(app: string, number: number): string {
  return `${app}/${number}`;
}

export function revisionIn(app: App, wanted: RevisionStatus['state']): RevisionStatus | undefined {
  return app.revisions.find(({ state }) => state === wanted);
}

/** The deploying revision, or else the live one, or else the last failed one, whose jobs a user may need to run. */
export function currentRevision(app: App): RevisionStatus | undefined {
  return revisionIn(app, 'deploying') ?? revisionIn(app, 'live') ?? app.revisions.at(-1);
}

/** The number that the app's next revision gets. */
export function nextRevisionNumber(app: App): number {
  return (app.revisions.at(-1)?.number ?? 0) + 1;
}

export function workIn({ services, jobs }: Revision): Work[] {
  return [...services, ...jobs];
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
  return groupBy(lrps, ({ service }) => service);
}
