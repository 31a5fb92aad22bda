import { join } from 'node:path';
import type { ImageAnswer, ImageFacts, ImageRequest } from '../../../../api/images.js';
import { readLayerFile } from '../../../../platform/archive/layer.js';
import { every } from '../../../../platform/clock.js';
import { causeOf } from '../../../../platform/errors.js';
import { formatSize } from '../../../diego-format.js';
import { nested } from '../../../waiting.js';
import type { SandboxSpec } from '../../runtime.js';
import { ID_RANGE, type OciOptions, stackOf } from '../options.js';
import type { Tools } from '../tools.js';
import { downloadLayer } from './download.js';
import { archiveOf, fingerprintOf } from './folder-stack.js';
import { mayHideFolders, restoreFolders } from './implied-folders.js';
import { keys, KnownImages } from './known-images.js';
import { type Layer, layerId, LayerStore } from './layer-store.js';
import { describeImage, type Image } from './manifests.js';
import { Pacing } from './pacing.js';
import { parseReference, type Reference } from './reference.js';
import type { ImageSource } from './registry.js';
import { RegistryClient, Unavailable } from './registry-client.js';
import { Resolver } from './resolver.js';
import type { Caller } from './shared-work.js';
import { matching, unpack } from './unpacking.js';

const DEFAULT_CACHE_MB = 20 * 1024;
/** A small cache still takes any one layer of an ordinary size. */
const LEAST_LAYER_LIMIT_BYTES = 10 * 2 ** 30;
const PULL_LIMIT_MS = 3_600_000;
const PROGRESS_MS = 2000;

export interface RootFs {
  /** Folders, the topmost first. */
  layers: string[];
  layersFolder: string;
  layerIds: string[];
  /** Some program in it has file capabilities. */
  hasCapabilities: boolean;
  /** Both are absent for a stack. */
  image?: Image;
  imageBytes?: number;
}

interface RootFsRequest extends Pick<SandboxSpec, 'key' | 'definition' | 'builder' | 'builtImage'>, Caller {
  firstId: number;
}

/** By id, the topmost first. */
type Wanted = Map<string, Image['layers'][number]>;

function idOf({ digest, diffId = 'unchecked' }: Omit<Image['layers'][number], 'size'>, firstId: number): string {
  return layerId(`${digest} ${diffId}`, firstId);
}

function factsOf({ digest, volumes = [], folder, healthCheck }: Image): ImageFacts {
  return { digest, volumes: volumes.slice(0, 100), folder, hasHealthCheck: healthCheck !== undefined };
}

/** Gets the layers of stacks and images into the cache, and keeps them there while they are in use. */
export class RootFileSystems {
  readonly #resolver: Resolver;
  readonly #store: LayerStore;
  readonly #known: KnownImages;
  readonly #client: RegistryClient;
  /** By folder. Each is looked at once in a run of the cell. */
  readonly #fingerprints = new Map<string, Promise<string>>();

  constructor(
    private readonly options: OciOptions,
    private readonly tools: () => Tools,
    pins: Map<string, readonly string[]>,
  ) {
    const { clock, dockerConfig } = options;
    const folder = options.dataFolder.privateFolder('images');
    this.#store = new LayerStore(join(folder, 'layers'), (options.imageCacheMb ?? DEFAULT_CACHE_MB) * 2 ** 20, pins);
    this.#known = new KnownImages(join(folder, 'names'));
    this.#client = new RegistryClient(clock);
    this.#resolver = new Resolver(
      this.#known,
      { client: this.#client, pacing: new Pacing(clock), dockerConfig },
      clock,
    );
  }

  async obtain(request: RootFsRequest): Promise<RootFs> {
    this.tools();
    if (request.builder) return this.#copy(request.builder.root, request);
    if (request.builtImage) return this.#unpackBuilt(request.builtImage, request);
    const stack = stackOf(request.definition.rootFs);
    return stack === undefined ? this.#pull(request) : this.#copy(this.options.stacks[stack]!, request);
  }

  async lookUp(request: ImageRequest, signal: AbortSignal): Promise<ImageAnswer> {
    const reference = parseReference(request, this.options.defaultRegistry);
    const asker = { app: request.app, signal, say() {} };
    try {
      return factsOf((await this.#resolver.lookUp(reference, asker, request.patienceMs)).image);
    } catch (error) {
      const last = error instanceof Unavailable ? this.#known.get(keys.seen(reference)) : undefined;
      return { fault: causeOf(error), last: last && factsOf(last) };
    }
  }

  release(key: string): void {
    this.#store.unpin(key);
  }

  dropLayers(layers: readonly Omit<Image['layers'][number], 'size'>[]): void {
    this.#store.drop(layers.map((layer) => idOf(layer, ID_RANGE.first)));
  }

  close(): void {
    this.#client.close();
  }

  async #copy(folder: string, request: RootFsRequest): Promise<RootFs> {
    if (!this.#fingerprints.has(folder)) this.#fingerprints.set(folder, fingerprintOf(folder));
    const fingerprint = await this.#fingerprints.get(folder)!.catch((error: unknown) => {
      this.#fingerprints.delete(folder);
      throw error;
    });
    const id = layerId(fingerprint, request.firstId);
    this.#store.pin(request.key, [id]);
    await this.#store.obtain(id, request.signal, (tree, scratch) =>
      this.#unpack(archiveOf(folder, this.tools().tar), tree, scratch, request),
    );
    return { ...this.#rootOf([id]), hasCapabilities: false };
  }

  #unpackBuilt({ digest, source }: NonNullable<RootFsRequest['builtImage']>, asked: RootFsRequest): Promise<RootFs> {
    return nested(asked.signal, async (pull) => {
      const request = { ...asked, signal: pull.signal };
      const image = await describeImage(source, digest, { ...request, deadlineMs: Infinity });
      const wanted: Wanted = new Map(image.layers.toReversed().map((layer) => [idOf(layer, request.firstId), layer]));
      this.#store.pin(request.key, [...wanted.keys()]);
      const layers = await this.#pullLayers(wanted, source, undefined, request, pull);
      return { ...(await this.#stack([...wanted.keys()], layers, request)), image };
    });
  }

  async #pull(asked: RootFsRequest): Promise<RootFs> {
    const reference = parseReference(asked.definition, this.options.defaultRegistry);
    return nested(asked.signal, async (pull) => {
      const cancel = this.options.clock.after(PULL_LIMIT_MS, () => pull.abort(new Error('it took over an hour')));
      const request = { ...asked, signal: pull.signal };
      try {
        const resolved = await this.#resolver.resolve(reference, {
          ...request,
          app: request.definition.policy?.owner?.app,
        });
        const { image } = resolved;
        const wanted = this.#layersOf(reference, image, request.firstId);
        this.#store.pin(request.key, [...wanted.keys()]);
        const layers = await this.#pullLayers(wanted, resolved.repository, reference.name, request, pull);
        if (image.command) this.#known.keep(keys.pulled(reference), image);
        return { ...(await this.#stack([...wanted.keys()], layers, request)), image };
      } catch (error) {
        const cause: unknown = pull.signal.aborted ? pull.signal.reason : error;
        throw new Error(`cannot pull ${reference.name}: ${causeOf(cause)}`, { cause: error });
      } finally {
        cancel();
      }
    });
  }

  #layersOf(reference: Reference, image: Image, firstId: number): Wanted {
    // A layer may come twice, which overlayfs refuses. Its upper place is the one that counts.
    const layers = image.layers.toReversed();
    // An earlier release checked less as it unpacked. What ran on its layers restarts on them, without a pull.
    const inherited = new Map(layers.map((layer) => [layerId(layer.digest, firstId), layer]));
    const ranBefore = this.#known.get(keys.inherited(reference))?.digest === image.digest;
    if (ranBefore && [...inherited.keys()].every((id) => this.#store.has(id))) return inherited;
    return new Map(layers.map((layer) => [idOf(layer, firstId), layer]));
  }

  /** Without a name, the layers are on the cell already, and their progress is not told. */
  async #pullLayers(
    wanted: Wanted,
    repository: ImageSource,
    name: string | undefined,
    request: RootFsRequest,
    pull: AbortController,
  ): Promise<Layer[]> {
    const { clock } = this.options;
    const missing = [...wanted.keys()].filter((id) => name !== undefined && !this.#store.has(id));
    const received = new Map<string, number>();
    const sizeOf = (count: (id: string) => number): string =>
      formatSize(missing.reduce((sum, id) => sum + count(id), 0));
    const total = sizeOf((id) => wanted.get(id)!.size);
    let told = '';
    const tell = (): void => {
      const got = sizeOf((id) => (this.#store.has(id) ? wanted.get(id)!.size : (received.get(id) ?? 0)));
      if (got !== told) request.say(`Pulling ${name}: ${(told = got)} of ${total}`);
    };
    if (missing.length > 0) tell();
    const stopTelling = missing.length > 0 ? every(clock, PROGRESS_MS, tell) : undefined;

    const call = { ...request, deadlineMs: clock.monotonicMs() + PULL_LIMIT_MS };
    const fetches = [...wanted].map(([id, layer]) => {
      const fill = async (tree: string, scratch: string): Promise<Layer> => {
        const { size, diffId } = layer;
        if (size > this.#layerLimitBytes)
          throw new Error(`a layer of ${formatSize(size)} does not fit the image cache`);
        const file = join(scratch, 'blob');
        await downloadLayer({ repository, layer, clock, progress: (bytes) => received.set(id, bytes) }, file, call);
        const archive = await readLayerFile(file);
        return this.#unpack(diffId ? matching(archive, diffId) : archive, tree, scratch, request);
      };
      const fetch = this.#store.obtain(id, request.signal, fill);
      fetch.catch((error: unknown) => pull.abort(error));
      return fetch;
    });
    await Promise.allSettled(fetches).finally(stopTelling);
    const layers = await Promise.all(fetches);
    if (missing.length > 0) request.say(`Pulled ${name} (${total})`);
    return layers;
  }

  async #stack(allIds: string[], all: Layer[], { key, firstId, signal }: RootFsRequest): Promise<RootFs> {
    const count = all.findIndex(({ hidesLower }) => hidesLower) + 1 || all.length;
    const ids = allIds.slice(0, count);
    const layers = ids.map((id, at) => ({ ...all[at]!, tree: this.#store.treeOf(id) }));
    if (mayHideFolders(layers)) {
      ids.unshift(layerId(ids.join(), firstId));
      this.#store.pin(key, [ids[0]!, ...allIds]);
      await this.#store.obtain(ids[0]!, signal, (tree) => Promise.resolve(restoreFolders(layers, tree)));
    }
    const imageBytes = all.reduce((sum, { bytes }) => sum + bytes, 0);
    return { ...this.#rootOf(ids), imageBytes, hasCapabilities: layers.some(({ hasCapabilities }) => hasCapabilities) };
  }

  #unpack(archive: AsyncIterable<Buffer>, tree: string, scratch: string, request: RootFsRequest): Promise<Layer> {
    return unpack(archive, { ...request, tree, scratch, maxBytes: this.#layerLimitBytes, tools: this.tools() });
  }

  get #layerLimitBytes(): number {
    return Math.max(this.#store.maxBytes, LEAST_LAYER_LIMIT_BYTES);
  }

  #rootOf(layerIds: string[]): Omit<RootFs, 'hasCapabilities'> {
    return { layerIds, layers: layerIds.map((id) => this.#store.treeOf(id)), layersFolder: this.#store.folder };
  }
}
