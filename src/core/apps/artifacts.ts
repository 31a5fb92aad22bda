import * as z from 'zod';
import { mountedArtifacts } from '../../manifest/manifest.js';
import type { Controller } from '../controller.js';
import { accept, type Change, type Context, type Decision } from '../decision.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import { endOfWait, HOUR_NS } from '../time.js';
import { seesApp, type Viewer } from '../viewer.js';
import { WorkQueue } from '../work-queue.js';
import { apps, contentOf, type Revision, revisions, runs, type StoredRun, workIn } from './records.js';

/** How long an upload waits for the apply that uses it. */
const UNUSED_LIFETIME_NS = HOUR_NS;

const storedArtifact = z.object({
  /** The name of its bytes in the store. Each upload has its own, so that none can overlap the deletion of another. */
  blob: z.string(),
  bytes: z.int(),
});
export type Artifact = Readonly<z.infer<typeof storedArtifact>>;

/** By SHA-256. */
export const artifacts = new Table<Artifact>('artifact', storedArtifact);

/** By SHA-256: the deployers that have shown this server that they have its bytes. After a failover they upload again. */
const uploaders = new Table<readonly string[]>('artifact-uploaders', 'volatile');

/** The key includes the deployer's apps, since its name may later be given to another deployer. */
const keyOfUploader = ({ name, rights }: Viewer): string => `${name} ${rights?.apps.join()}`;

export function noteUploader(state: State, viewer: Viewer, sha256: string): Change[] {
  if (viewer.role !== 'deployer') return [];
  return [uploaders.put(state, sha256, [...new Set(uploaders.get(state, sha256)).add(keyOfUploader(viewer))])];
}

/** To a deployer, an archive exists only if it has uploaded it or one of its apps uses it. A digest proves nothing. */
export function artifactFor(state: State, viewer: Viewer | undefined, sha256: string): Artifact | undefined {
  const artifact = artifacts.get(state, sha256);
  if (viewer?.role !== 'deployer' || uploaders.get(state, sha256)?.includes(keyOfUploader(viewer))) return artifact;
  const users = [...revisionsUsing(state, sha256).keys()];
  return users.some((key) => seesApp(viewer, key.split('/')[0])) ? artifact : undefined;
}

const revisionsUsing = revisions.index(artifactsOf);

export function artifactsOf(revision: Revision | undefined): string[] {
  const specs = revision ? workIn(revision).map(({ spec }) => spec) : [];
  return specs.flatMap((spec) => [spec.artifact ?? [], mountedArtifacts(spec)].flat());
}

/** The stored archive that a new one for this source or mount is most likely to resemble. */
export function lastArtifactOf(state: State, appName: string, name: string, mount?: string): string | undefined {
  const app = apps.get(state, appName);
  const contents = app?.revisions.toReversed().map((revision) => contentOf(state, app, revision)) ?? [];
  const work = contents.flatMap(workIn);
  const hashes = [...work.filter((one) => one.name === name), ...work].map(({ spec }) =>
    mount === undefined ? spec.artifact : spec.mounts?.find(({ path }) => path === mount)?.artifact,
  );
  return hashes.find((sha256) => sha256 !== undefined && artifacts.get(state, sha256));
}

function artifactsOfRun(run: StoredRun | undefined): (string | undefined)[] {
  return [run?.artifact, ...(run?.mounted ?? [])];
}

/** Drops an artifact as soon as the last revision or run that used it is gone, and one that was never used later. */
export class ArtifactController implements Controller {
  readonly queue = new WorkQueue('artifacts');
  readonly #uses = new Map<string, number>();
  /** Uploads that nothing has used yet, with the time at which each was first looked at. */
  readonly #unusedSinceNs = new Map<string, bigint | undefined>();

  constructor(state: State) {
    for (const revision of revisions.all(state).values()) this.#count(artifactsOf(revision), 1);
    for (const run of runs.all(state).values()) this.#count(artifactsOfRun(run), 1);
    for (const sha256 of artifacts.all(state).keys()) this.#uploaded(sha256);
  }

  notice(change: Change): void {
    if (revisions.owns(change)) {
      this.#count(artifactsOf(change.after), 1);
      this.#count(artifactsOf(change.before), -1);
    } else if (runs.owns(change)) {
      this.#count(artifactsOfRun(change.after), 1);
      this.#count(artifactsOfRun(change.before), -1);
    } else if (artifacts.owns(change) && change.after) {
      this.#uploaded(change.key);
    }
  }

  step(state: State, context: Context): Decision | undefined {
    return this.queue.decideNext(context, (sha256) => {
      if (this.#uses.has(sha256) || !artifacts.get(state, sha256)) return undefined;
      if (this.#unusedSinceNs.has(sha256)) {
        const sinceNs = this.#unusedSinceNs.get(sha256) ?? context.nowNs;
        const atNs = endOfWait(sinceNs, UNUSED_LIFETIME_NS, context.nowNs);
        this.#unusedSinceNs.set(sha256, sinceNs);
        if (atNs > context.nowNs) return void this.queue.wakeAt(sha256, atNs);
      }
      this.#unusedSinceNs.delete(sha256);
      const forgotten = uploaders.get(state, sha256) ? [uploaders.put(state, sha256, undefined)] : [];
      return accept([artifacts.put(state, sha256, undefined), ...forgotten]);
    });
  }

  #uploaded(sha256: string): void {
    if (this.#uses.has(sha256)) return;
    this.#unusedSinceNs.set(sha256, undefined);
    this.queue.add(sha256);
  }

  #count(hashes: readonly (string | undefined)[], sign: 1 | -1): void {
    for (const sha256 of hashes) {
      if (sha256 === undefined) continue;
      const uses = (this.#uses.get(sha256) ?? 0) + sign;
      this.#unusedSinceNs.delete(sha256);
      if (uses > 0) this.#uses.set(sha256, uses);
      else if (this.#uses.delete(sha256)) this.queue.add(sha256);
    }
  }
}
