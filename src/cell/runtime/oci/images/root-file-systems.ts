import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { readLayerFile, unpackLayer } from '../../../../platform/archive/layer.js';
import { every, sleep } from '../../../../platform/clock.js';
import { causeOf } from '../../../../platform/errors.js';
import { formatSize } from '../../../steps/units.js';
import { nested } from '../../../waiting.js';
import type { SandboxSpec } from '../../runtime.js';
import type { Tools } from '../tools.js';
import { ID_RANGE, type OciOptions, stackOf } from '../options.js';
import { archiveOf, fingerprintOf } from './folder-stack.js';
import { KnownImages, type Resolved } from './known-images.js';
import { type Layer, layerId, LayerStore } from './layer-store.js';
import type { Image } from './manifests.js';
import { parseReference } from './reference.js';
import { checkDigest, type Repository, Unavailable } from './registry.js';
import { applyDeletions } from './whiteouts.js';

const DEFAULT_CACHE_MB = 20 * 1024;
/** A small cache still takes any one layer of an ordinary size. */
const LEAST_LAYER_LIMIT_BYTES = 10 * 2 ** 30;
const PULL_LIMIT_MS = 3_600_000;
const PROGRESS_MS = 2000;
const RETRY_PAUSE_MS = 500;

export interface RootFs {
  /** Folders, the topmost first. */
  layers: string[];
  layersFolder: string;
  layerIds: string[];
  /** Absent for a stack. */
  image?: Image;
}

interface Wish extends Pick<SandboxSpec, 'key' | 'definition'> {
  firstId: number;
  signal: AbortSignal;
  say(line: string): void;
}

/** Gets the layers of stacks and images into the cache, and keeps them there while they are in use. */
export class RootFileSystems {
  readonly #store: LayerStore;
  readonly #known: KnownImages;
  /** By folder. Each is looked at once in a run of the cell. */
  readonly #fingerprints = new Map<string, Promise<string>>();

  constructor(
    private readonly options: OciOptions,
    private readonly tools: () => Tools,
    pins: Map<string, readonly string[]>,
  ) {
    const folder = options.dataFolder.privateFolder('images');
    this.#store = new LayerStore(join(folder, 'layers'), (options.imageCacheMb ?? DEFAULT_CACHE_MB) * 2 ** 20, pins);
    this.#known = new KnownImages(join(folder, 'names'));
  }

  async obtain(wish: Wish): Promise<RootFs> {
    this.tools();
    const stack = stackOf(wish.definition.rootFs);
    return stack === undefined ? this.#pull(wish) : this.#copy(this.options.stacks[stack]!, wish);
  }

  release(key: string): void {
    this.#store.unpin(key);
  }

  async #copy(folder: string, wish: Wish): Promise<RootFs> {
    if (!this.#fingerprints.has(folder)) this.#fingerprints.set(folder, fingerprintOf(folder));
    const fingerprint = await this.#fingerprints.get(folder)!.catch((error: unknown) => {
      this.#fingerprints.delete(folder);
      throw error;
    });
    const id = layerId(fingerprint, wish.firstId);
    this.#store.pin(wish.key, [id]);
    await this.#store.obtain(id, wish.signal, (tree, scratch) =>
      this.#unpack(archiveOf(folder, this.tools().tar), tree, scratch, wish),
    );
    return this.#rootOf([id]);
  }

  async #pull(wish: Wish): Promise<RootFs> {
    const reference = parseReference(wish.definition, this.options.defaultRegistry);
    return nested(wish.signal, async (pull) => {
      const cancel = this.options.clock.after(PULL_LIMIT_MS, () => pull.abort(new Error('it took over an hour')));
      try {
        const resolved = await this.#known.resolve(reference, pull.signal, (line) => wish.say(line));
        return await this.#pullLayers(resolved, reference.name, { ...wish, signal: pull.signal }, pull);
      } catch (error) {
        const cause: unknown = pull.signal.aborted ? pull.signal.reason : error;
        throw new Error(`cannot pull ${reference.name}: ${causeOf(cause)}`, { cause: error });
      } finally {
        cancel();
      }
    });
  }

  async #pullLayers({ image, repository }: Resolved, name: string, wish: Wish, pull: AbortController): Promise<RootFs> {
    // A layer may come twice, which overlayfs refuses. Its upper place is the one that counts.
    const wanted = new Map(image.layers.toReversed().map((layer) => [layerId(layer.digest, wish.firstId), layer]));
    const ids = [...wanted.keys()];
    this.#store.pin(wish.key, ids);
    const missing = ids.filter((id) => !this.#store.has(id));
    const received = new Map<string, number>();
    const sizeOf = (count: (id: string) => number): string =>
      formatSize(missing.reduce((sum, id) => sum + count(id), 0));
    const total = sizeOf((id) => wanted.get(id)!.size);
    let told = '';
    const tell = (): void => {
      const got = sizeOf((id) => (this.#store.has(id) ? wanted.get(id)!.size : (received.get(id) ?? 0)));
      if (got !== told) wish.say(`Pulling ${name}: ${(told = got)} of ${total}`);
    };
    if (missing.length > 0) tell();
    const stopTelling = every(this.options.clock, PROGRESS_MS, tell);

    const fetches = [...wanted].map(([id, blob]) => {
      const fill = async (tree: string, scratch: string): Promise<Layer> => {
        const file = join(scratch, 'blob');
        await this.#download(repository, blob, file, (bytes) => received.set(id, bytes), wish.signal);
        return this.#unpack(await readLayerFile(file), tree, scratch, wish);
      };
      const fetch = this.#store.obtain(id, wish.signal, fill);
      fetch.catch((error: unknown) => pull.abort(error));
      return fetch;
    });
    await Promise.allSettled(fetches).finally(stopTelling);
    const lowest = (await Promise.all(fetches)).findIndex(({ hidesLower }) => hidesLower);
    if (missing.length > 0) wish.say(`Pulled ${name} (${total})`);
    return { ...this.#rootOf(lowest < 0 ? ids : ids.slice(0, lowest + 1)), image };
  }

  async #download(
    repository: Repository,
    { digest, size }: Image['layers'][number],
    file: string,
    progress: (bytes: number) => void,
    signal: AbortSignal,
  ): Promise<void> {
    if (size > this.#layerLimitBytes) throw new Error(`a layer of ${formatSize(size)} does not fit the image cache`);
    async function* checked(): AsyncGenerator<Buffer> {
      const [algorithm = ''] = digest.split(':');
      const hash = createHash(algorithm);
      let bytes = 0;
      for await (const chunk of repository.blob(digest)) {
        if ((bytes += chunk.length) > size)
          throw new Error(`the registry sent more than the ${size} bytes of ${digest}`);
        progress(bytes);
        hash.update(chunk);
        yield chunk;
      }
      checkDigest(`${algorithm}:${hash.digest('hex')}`, digest);
    }
    await pipeline(checked, createWriteStream(file)).catch(async (error: unknown) => {
      if (!(error instanceof Unavailable)) throw error;
      await sleep(this.options.clock, RETRY_PAUSE_MS, signal);
      await pipeline(checked, createWriteStream(file));
    });
  }

  async #unpack(
    archive: AsyncIterable<Buffer>,
    tree: string,
    scratch: string,
    { firstId, signal }: Wish,
  ): Promise<Layer> {
    const ids = { first: firstId, count: ID_RANGE.count };
    const unpacked = await unpackLayer(archive, tree, ids, { maxBytes: this.#layerLimitBytes, signal });
    await applyDeletions(unpacked, scratch, this.tools());
    return { bytes: unpacked.bytes, hidesLower: unpacked.emptied.includes(tree) };
  }

  get #layerLimitBytes(): number {
    return Math.max(this.#store.maxBytes, LEAST_LAYER_LIMIT_BYTES);
  }

  #rootOf(layerIds: string[]): RootFs {
    return { layerIds, layers: layerIds.map((id) => this.#store.treeOf(id)), layersFolder: this.#store.folder };
  }
}
