import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { BuildResult } from '../../api/builds.js';
import { formatBytes } from '../../api/format.js';
import type { Target } from '../../client/target.js';
import { BUILT_ARCHIVE, BUILT_ROOT_FS } from '../../model/conventions.js';
import { type Clock, every } from '../../platform/clock.js';
import { causeOf } from '../../platform/errors.js';
import { listFiles } from '../../platform/files.js';
import type { Logger } from '../../platform/logger.js';
import { Slots } from '../../platform/slots.js';
import type { DataFolder } from '../data-folder.js';
import { memoryCapacityMb } from '../machine.js';
import { removeTree, removeTreeCarefully } from '../remove-tree.js';
import type { Caller } from '../runtime/oci/images/shared-work.js';
import type { ContainerSettings } from '../runtime/oci/options.js';
import { Refusal, type Runtime, type Sandbox, type SandboxSpec } from '../runtime/runtime.js';
import type { Fetched, FetchOptions, Transfers } from '../transfer/transfers.js';
import { deferred, manyListenerController, unlessClosed } from '../waiting.js';
import type { Work } from '../work.js';
import { compressed, limited, MAX_RESULT_FILE_BYTES } from './bytes.js';
import { HeldResults, type Holding } from './held-results.js';
import type { ImageBuild, ImageBuilder } from './image-builder.js';
import { readImage, sourceIn } from './image-files.js';

const TIDY_MS = 10_000;
/** Of the machine's memory, for a build that names no amount. */
const MEMORY_SHARE = 0.75;

export interface BuildsOptions extends ContainerSettings {
  dataFolder: DataFolder;
  /** The path of the program, if the cell has it. */
  buildah: string | undefined;
  runtimes: readonly Runtime[];
  transfers: Transfers;
  target: () => Target;
  clock: Clock;
  logger: Logger;
}

export interface Preparation extends Caller {
  /** Takes what must last for as long as the container does. */
  hold(held: Pick<Fetched, 'release'>): void;
}

const appOf = ({ policy }: Work): string => policy.owner?.app ?? '';
const nameFor = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 24);

/** What a cell does for work that is a build, or that runs the result of one. */
export class Builds {
  readonly #folder: string;
  readonly #results: HeldResults;
  readonly #closing = manyListenerController();
  /** The server sends one at a time, but a cancelled one may still be ending, and they share a cache. */
  readonly #turn = new Slots(1);
  /** The source of each service's last Dockerfile build, by app. The next is unpacked over it. */
  readonly #lastSources = new Map<string, Map<string, string>>();
  #images: Promise<ImageBuilder> | undefined;
  #isTidying = false;

  constructor(private readonly options: BuildsOptions) {
    this.#folder = options.dataFolder.privateFolder('builds');
    this.#results = new HeldResults({ ...options, folder: this.#folder });
    every(options.clock, TIDY_MS, () => void this.#tidy());
  }

  /** What its sandbox needs besides what its definition says. */
  prepare(work: Work, preparation: Preparation): Promise<Partial<SandboxSpec>> {
    const { build, built, dockerfile } = work.policy;
    return unlessClosed(this.#closing.signal, preparation.signal, async (signal) => {
      if (built) {
        const digest = await this.#results.obtain({ ...built, app: appOf(work) }, { ...preparation, signal });
        const isImage = work.definition.rootFs === BUILT_ROOT_FS;
        return isImage ? { builtImage: { digest, source: sourceIn(this.#results.blobs) } } : {};
      }
      if (!build) return {};
      const memoryMb = work.definition.memoryMb || Math.floor(memoryCapacityMb() * MEMORY_SHARE);
      const builder = dockerfile && (await this.#prepareImage(work, { ...preparation, signal }));
      return { definition: { ...work.definition, memoryMb }, builder };
    });
  }

  /** The folder that the work's build left. */
  async fetchFolder(work: Work, options: FetchOptions & Caller): Promise<Fetched> {
    const wanted = { ...work.policy.built!, app: appOf(work) };
    const digest = await unlessClosed(this.#closing.signal, options.signal, (signal) =>
      this.#results.obtain(wanted, { ...options, signal }),
    );
    return this.options.transfers.unpackBuilt(digest, this.#results.blobs.pathOf(digest), options);
  }

  /** Keeps what a build has made, once nothing runs in its sandbox. */
  collect(work: Work, sandbox: Sandbox, caller: Caller): Promise<BuildResult> {
    return unlessClosed(this.#closing.signal, caller.signal, async (signal) => {
      const result = work.policy.dockerfile
        ? await (await this.#imageBuilder()).collect(this.#imageBuildOf(work), sandbox, { ...caller, signal })
        : await this.#collectFolder(work, sandbox, signal);
      caller.say(`Built ${result.digest.slice(0, 19)} (${formatBytes(result.bytes)})`);
      return result;
    });
  }

  /** Removes the job folder of a Dockerfile's build, which holds the build's secrets. */
  ended(work: Work): void {
    if (work.policy.dockerfile) removeTree(this.#imageBuildOf(work).folders.job).catch(() => {});
  }

  /** For a server that lacks the file. */
  serveBlob(digest: string, stream: Duplex): Promise<void> {
    if (!this.#results.blobs.has(digest)) throw new Error('this cell has no such file');
    return pipeline(createReadStream(this.#results.blobs.pathOf(digest)), stream.resume());
  }

  close(): void {
    this.#closing.abort();
    void this.#images?.then((images) => images.close());
  }

  async #prepareImage(work: Work, preparation: Preparation): Promise<SandboxSpec['builder']> {
    const { buildah, transfers } = this.options;
    const { signal, hold } = preparation;
    if (!buildah) throw new Refusal('this cell lacks buildah');
    const [entered, over] = [deferred(), deferred()];
    hold({ release: over.resolve });
    this.#turn.use(() => (entered.resolve(), over.promise), signal).catch(entered.reject);
    await entered.promise;
    const build = this.#imageBuildOf(work);
    const from = build.dockerfile.source;
    const last = this.#lastSources.get(build.app) ?? new Map<string, string>();
    const source = await transfers.fetch(
      { from, cacheKey: from, checksumAlgorithm: '', checksumValue: '' },
      { maxBytes: undefined, replaces: last.get(build.name), signal },
    );
    hold(source);
    this.#lastSources.set(build.app, last.set(build.name, from));
    return (await this.#imageBuilder()).prepare(build, buildah, source.folder, preparation);
  }

  async #collectFolder(work: Work, sandbox: Sandbox, signal: AbortSignal): Promise<BuildResult> {
    const { digest, size } = await this.#results.blobs.put(
      compressed(limited(await sandbox.readFile(BUILT_ARCHIVE), MAX_RESULT_FILE_BYTES)),
      undefined,
      signal,
    );
    this.#results.hold(work.policy.build, { app: appOf(work), blobs: [digest], digest }, { replace: true });
    return { digest, blobs: [digest], bytes: size };
  }

  #imageBuildOf(work: Work): ImageBuild {
    const { build: id, dockerfile, owner } = work.policy;
    const { imageUsername, imagePassword } = work.definition;
    const [app, name] = [appOf(work), owner?.name ?? ''];
    const folders = { job: join(this.#folder, 'jobs', nameFor(id)), cache: join(this.#folder, 'caches', nameFor(app)) };
    return { id, app, name, dockerfile: dockerfile!, imageUsername, imagePassword, folders };
  }

  #imageBuilder(): Promise<ImageBuilder> {
    const { options } = this;
    return (this.#images ??= import('./image-builder.js').then(({ ImageBuilder }) => {
      const folders = { folder: this.#folder, imagesFolder: options.dataFolder.privateFolder('images') };
      return new ImageBuilder(this.#results, { ...options, ...folders });
    }));
  }

  async #tidy(): Promise<void> {
    if (this.#isTidying) return;
    this.#isTidying = true;
    try {
      // A server that is away is asked again next time.
      const released = await this.#results.releaseUnneeded(this.#closing.signal).catch(() => []);
      if (released.length > 0) await this.#giveBack(released);
    } catch (error) {
      this.options.logger.warn({}, `cannot delete the files of old builds: ${causeOf(error)}`);
    } finally {
      this.#isTidying = false;
    }
  }

  async #giveBack(released: readonly Holding[]): Promise<void> {
    const { blobs, all } = this.#results;
    const held = this.#results.heldBlobs();
    const layers = released.flatMap(({ reusable = [] }) => reusable);
    for (const { digest, isImage } of released) {
      if (digest === undefined || held.has(digest) || !blobs.has(digest)) continue;
      if (isImage) layers.push(...readImage(blobs, digest).layers);
      else this.options.transfers.dropBuilt(digest);
    }
    // A base image's layers stay in the image cache, since other work may run on them.
    const unneeded = layers.filter((one) => one.annotations?.['skep.built'] && !held.has(one.digest));
    for (const runtime of this.options.runtimes) runtime.dropLayers?.(unneeded);
    await this.#results.sweep();
    for (const { app } of released) {
      if (![...all.values()].some((other) => other.app === app)) this.#lastSources.delete(app);
    }
    for (const kind of ['caches', 'jobs']) {
      for (const name of listFiles(join(this.#folder, kind))) {
        const isNeeded = [...all].some(([id, { app }]) => name === nameFor(kind === 'jobs' ? id : app));
        if (!isNeeded) await this.#turn.use(() => removeTreeCarefully(join(this.#folder, kind, name)));
      }
    }
  }
}
