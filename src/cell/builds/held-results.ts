import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type BuildResult, downloadBlob, findUnneededBuilds, locateBuild } from '../../api/builds.js';
import { formatBytes } from '../../api/format.js';
import { ApiClient, ApiError } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { BlobFolder } from '../../platform/blob-folder.js';
import { type Clock, sleep } from '../../platform/clock.js';
import { isDiskFullError } from '../../platform/disk-space.js';
import { causeOf } from '../../platform/errors.js';
import { readVersionedFile, writeVersionedFile } from '../../platform/versioned-file.js';
import { type Caller, SharedWork } from '../runtime/oci/images/shared-work.js';
import { Refusal } from '../runtime/runtime.js';
import type { StoredLayer } from './image-files.js';

const VERSION = 1;
const ASK_AGAIN_MS = 1000;
/** Longer than a failover. */
const MAX_FAILURES = 60;

/** The files that a cell keeps for one build. On the cell that built it, they include its base images. */
export interface Holding {
  app: string;
  blobs: string[];
  /** Of the result, once all of that is here. */
  digest?: string;
  isImage?: boolean;
  /** While an image is built: the manifests of its base images, and the layers that it need not write out. */
  bases?: string[];
  reusable?: StoredLayer[];
}

/** The results that this cell has built or run. It keeps each until the server says that no kept revision needs it. */
export class HeldResults {
  readonly blobs: BlobFolder;
  /** By the id of a build. */
  readonly #holdings = new Map<string, Holding>();
  /** What builds held while they ran, in case they could reuse it. Its own builds may have been let go meanwhile. */
  readonly #borrowed: Holding[] = [];
  readonly #fetches = new SharedWork<string>();
  readonly #folder: string;

  constructor(private readonly options: { folder: string; target: () => Target; clock: Clock }) {
    this.blobs = new BlobFolder(join(options.folder, 'blobs'));
    this.#folder = join(options.folder, 'held');
    mkdirSync(this.#folder, { recursive: true });
    for (const name of readdirSync(this.#folder).filter((file) => file.endsWith('.json'))) {
      const holding = readVersionedFile(join(this.#folder, name), VERSION) as unknown as Holding;
      this.#holdings.set(name.slice(0, -'.json'.length), holding);
    }
  }

  get all(): ReadonlyMap<string, Holding> {
    return this.#holdings;
  }

  /** Adds to what is kept for a build. A file must be named here before it is fetched, or as soon as it is made. */
  hold(id: string, { blobs, ...rest }: Holding, { replace = false } = {}): void {
    if (!/^[\w-]{1,64}$/.test(id)) throw new Refusal(`${id} is not the id of a build`);
    const reusable = this.#holdings.get(id)?.reusable ?? [];
    if (replace && reusable.length > 0) this.#borrowed.push({ app: rest.app, blobs: [], reusable });
    const before = replace ? undefined : this.#holdings.get(id);
    const holding = { ...before, ...rest, blobs: [...new Set([...(before?.blobs ?? []), ...blobs])] };
    this.#holdings.set(id, holding);
    // A change that only adds blobs is not written: after a crash the cell fetches or builds them again.
    if (rest.digest ?? rest.bases ?? !before) writeVersionedFile(this.#fileOf(id), { version: VERSION, ...holding });
  }

  /** Resolves to the digest of the build's result once all its files are here. With them all, it needs no server. */
  async obtain(wanted: { build: string; digest: string; app: string }, caller: Caller): Promise<string> {
    const holding = this.#holdings.get(wanted.build);
    if (holding?.digest === wanted.digest && holding.blobs.every((blob) => this.blobs.has(blob))) return wanted.digest;
    if (!wanted.build) throw new Refusal('no kept revision has its build');
    return this.#fetches.join(wanted.build, caller, (all) => this.#fetchPatiently(wanted.build, wanted.app, all));
  }

  /** Lets go of what no kept revision needs, and resolves to that. Its files stay until `sweep`. */
  async releaseUnneeded(signal: AbortSignal): Promise<Holding[]> {
    if (this.#holdings.size === 0) return [];
    const held = { builds: [...this.#holdings.keys()].slice(0, 10_000) };
    const { builds } = await new ApiClient(this.options.target()).call(findUnneededBuilds, held, { signal });
    const released = builds.flatMap((id) => {
      const holding = this.#holdings.get(id);
      if (this.#holdings.delete(id)) rmSync(this.#fileOf(id), { force: true });
      return holding ?? [];
    });
    return [...released, ...this.#borrowed.splice(0)];
  }

  heldBlobs(): Set<string> {
    return new Set([...this.#holdings.values()].flatMap(({ blobs }) => blobs));
  }

  sweep(): Promise<void> {
    return this.blobs.keepOnly(this.heldBlobs());
  }

  async #fetchPatiently(build: string, app: string, { signal, say }: Caller): Promise<string> {
    let [told, failures] = ['', 0];
    const tell = (line: string): void => void (line === told || say((told = line)));
    for (; ; await sleep(this.options.clock, ASK_AGAIN_MS, signal)) {
      try {
        const client = new ApiClient(this.options.target());
        const location = await client.call(locateBuild, { build }, { signal });
        if (location.state === 'failed') throw new Refusal(location.reason);
        if (location.state === 'ready')
          return await this.#fetch(client, { build, app }, location.result, { signal, say });
        tell(`Waiting for ${location.what}`);
      } catch (error) {
        const isFinal =
          error instanceof Refusal || isDiskFullError(error) || (error instanceof ApiError && error.status === 403);
        if (isFinal || signal.aborted || ++failures > MAX_FAILURES) throw error;
        tell(`Cannot get its build yet: ${causeOf(error)}`);
      }
    }
  }

  async #fetch(
    client: ApiClient,
    { build, app }: { build: string; app: string },
    { digest, blobs, repository }: BuildResult,
    { signal, say }: Caller,
  ): Promise<string> {
    if (repository !== undefined) throw new Error(`its image is now in ${repository}`);
    this.hold(build, { app, blobs });
    let bytes = 0;
    for (const blob of blobs) {
      if (this.blobs.has(blob)) continue;
      const response = await client.open(downloadBlob, { build, digest: blob }, { signal });
      bytes += (await this.blobs.put(response, blob, signal)).size;
    }
    if (bytes > 0) say(`Fetched its build (${formatBytes(bytes)})`);
    this.hold(build, { app, blobs, digest, isImage: blobs.length > 1 });
    return digest;
  }

  #fileOf(id: string): string {
    return join(this.#folder, `${id}.json`);
  }
}
