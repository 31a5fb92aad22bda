import { createReadStream } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { formatBytes } from '../../api/format.js';
import { mirrored, rootFsOf } from '../../manifest/isolation.js';
import type { BlobFolder } from '../../platform/blob-folder.js';
import type { Clock } from '../../platform/clock.js';
import { isDiskFullError } from '../../platform/disk-space.js';
import { causeOf } from '../../platform/errors.js';
import { checkedLayer } from '../runtime/oci/images/download.js';
import { keys, KnownImages } from '../runtime/oci/images/known-images.js';
import { describeImage } from '../runtime/oci/images/manifests.js';
import { Pacing } from '../runtime/oci/images/pacing.js';
import { parseReference, type Reference } from '../runtime/oci/images/reference.js';
import { digestOf, type ImageSource, type Registries, Repository } from '../runtime/oci/images/registry.js';
import { type Call, RegistryClient } from '../runtime/oci/images/registry-client.js';
import { type Asker, Resolver } from '../runtime/oci/images/resolver.js';
import type { Caller } from '../runtime/oci/images/shared-work.js';
import type { ContainerSettings } from '../runtime/oci/options.js';
import { Refusal } from '../runtime/runtime.js';
import { MANIFEST_TYPE, readImage } from './image-files.js';

const TRANSFER_LIMIT_MS = 3_600_000;

export interface BaseRequest extends Asker {
  mirror: string;
  imageUsername: string;
  imagePassword: string;
  /** Told of each file before it is fetched. */
  hold(digests: string[]): void;
}

/** What builds ask of registries: their base images, and to take their results. */
export class BuildRegistries {
  readonly #registries: Registries;
  readonly #known: KnownImages;
  readonly #resolver: Resolver;

  constructor(
    private readonly blobs: BlobFolder,
    private readonly options: ContainerSettings & { imagesFolder: string; clock: Clock },
  ) {
    const { clock, dockerConfig } = options;
    this.#registries = { client: new RegistryClient(clock), pacing: new Pacing(clock), dockerConfig };
    this.#known = new KnownImages(join(options.imagesFolder, 'names'));
    this.#resolver = new Resolver(this.#known, this.#registries, clock);
  }

  /** Resolves to the digest of each image's manifest for this machine, by its name, once all their files are here. */
  async fetchBases(names: readonly string[], request: BaseRequest): Promise<Map<string, string>> {
    const references = names.map((name) => this.#referenceOf(name, request));
    // One login is for one registry, and must not be shown to the others.
    const privateHost =
      references.find((_, at) => /^[^/]*[.:][^/]*\//.test(names[at]!))?.registry ?? references[0]?.registry;
    const manifests = new Map<string, string>();
    for (const [at, reference] of references.entries()) {
      const credentials = reference.registry === privateHost ? reference.credentials : undefined;
      try {
        manifests.set(names[at]!, await this.#fetch({ ...reference, credentials }, request));
      } catch (cause) {
        if (isDiskFullError(cause)) throw cause;
        throw new Refusal(`cannot pull ${names[at]}: ${causeOf(cause)}`, { cause });
      }
    }
    return manifests;
  }

  /** Sends the layers that the registry lacks, with the login of the cell's Docker configuration. */
  async push(to: string, tag: string, digest: string, caller: Caller): Promise<void> {
    const reference = parseReference({ rootFs: `docker://${to}`, imageUsername: '', imagePassword: '' }, undefined);
    const repository = new Repository(reference, reference.repositories[0]!, this.#registries, 'pull,push');
    const { config, layers } = readImage(this.blobs, digest);
    const call = this.#callOf(caller);
    for (const blob of [...layers, config]) {
      await repository.putBlob(blob, () => createReadStream(this.blobs.pathOf(blob.digest)), call);
    }
    await repository.putManifest(tag, MANIFEST_TYPE, await readFile(this.blobs.pathOf(digest), 'utf8'), call);
  }

  close(): void {
    this.#registries.client.close();
  }

  #callOf({ signal, say }: Caller): Call {
    return { signal, say, deadlineMs: this.options.clock.monotonicMs() + TRANSFER_LIMIT_MS };
  }

  #referenceOf(name: string, { mirror, imageUsername, imagePassword }: BaseRequest): Reference {
    const rootFs = rootFsOf(name);
    if (rootFs === undefined) {
      throw new Refusal(`the Dockerfile names "${name}", which is neither an earlier stage nor an image in a registry`);
    }
    return parseReference(
      { rootFs: mirrored(rootFs, mirror), imageUsername, imagePassword },
      this.options.defaultRegistry,
    );
  }

  async #fetch(reference: Reference, request: BaseRequest): Promise<string> {
    const { blobs } = this;
    const { image, repository } = await this.#resolver.resolve(reference, request);
    const call = this.#callOf(request);
    let manifest = '';
    const keeping: ImageSource = {
      name: repository.name,
      blob: (...args) => repository.blob(...args),
      async document(kind, digest) {
        request.hold([digest]);
        const bytes = await (blobs.has(digest)
          ? readFile(blobs.pathOf(digest))
          : repository.document(kind, digest, call));
        if (!blobs.has(digest)) await blobs.put([bytes], digest);
        if (kind === 'manifests') manifest = digestOf(bytes);
        return bytes;
      },
    };
    const { layers } = await describeImage(keeping, image.digest, call);
    request.hold(layers.map(({ digest }) => digest));
    const missing = layers.filter(({ digest }) => !blobs.has(digest));
    if (missing.length > 0)
      request.say(`Pulling ${reference.name} (${formatBytes(missing.reduce((sum, { size }) => sum + size, 0))})`);
    for (const layer of missing) {
      await blobs.put(
        checkedLayer({ repository, layer, clock: this.options.clock, progress() {} }, call),
        layer.digest,
      );
    }
    this.#known.keep(keys.pulled(reference), image);
    return manifest;
  }
}
