import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import * as z from 'zod';
import { blobDigest, type BuildResult } from '../../api/builds.js';
import type { Message } from '../../model/messages.js';
import type { Clock } from '../../platform/clock.js';
import { causeOf } from '../../platform/errors.js';
import { removeTree } from '../remove-tree.js';
import type { Caller } from '../runtime/oci/images/shared-work.js';
import { describeImage } from '../runtime/oci/images/manifests.js';
import type { ContainerSettings } from '../runtime/oci/options.js';
import { Refusal, type Sandbox, type SandboxSpec } from '../runtime/runtime.js';
import { BUILDAH_FOR_HERE_DOCUMENTS, inspectBuildah, isOlder, NEWER_BUILDAH, OLDEST_BUILDAH } from './buildah.js';
import { limited, MAX_RESULT_FILE_BYTES } from './bytes.js';
import { needsOfDockerfile } from './dockerfile.js';
import type { HeldResults } from './held-results.js';
import { BUILT_LAYER, diffIdsIn, manifestOf, readImage, sourceIn, type StoredLayer } from './image-files.js';
import { INSIDE, makeCache, makeRoot, OUTPUT, writeJob } from './job.js';
import { BuildRegistries } from './registries.js';
import { checkCopies, ignoreRulesOf, keysOf, readDockerfile } from './source-files.js';

const MAX_DOCUMENT_BYTES = 8 * 2 ** 20;

const descriptors = z.array(z.object({ digest: blobDigest, mediaType: z.string().max(255) }));
const index = z.object({ manifests: descriptors.min(1) });
const writtenManifest = z.object({ layers: descriptors });

export interface ImageBuild {
  id: string;
  app: string;
  name: string;
  dockerfile: Message<'DockerfileBuild'>;
  imageUsername: string;
  imagePassword: string;
  folders: { job: string; cache: string };
}

/** The cell's part of a Dockerfile's build: what buildah needs beforehand, and the image's files afterwards. */
export class ImageBuilder {
  readonly #registries: BuildRegistries;

  constructor(
    private readonly results: HeldResults,
    private readonly options: ContainerSettings & { folder: string; imagesFolder: string; clock: Clock },
  ) {
    this.#registries = new BuildRegistries(results.blobs, options);
  }

  async prepare(build: ImageBuild, program: string, source: string, caller: Caller): Promise<SandboxSpec['builder']> {
    const { id, app, name, dockerfile, folders } = build;
    const text = await readDockerfile(source, dockerfile.path);
    const needs = needsOfDockerfile(text, dockerfile.target, dockerfile.args);
    await checkCopies(needs.copies, source);
    const { images, hasHereDocuments } = needs;
    const buildah = await inspectBuildah(program);
    const oldest = hasHereDocuments ? BUILDAH_FOR_HERE_DOCUMENTS : OLDEST_BUILDAH;
    if (isOlder(buildah.version, oldest)) {
      const what = hasHereDocuments ? 'a Dockerfile with here-documents' : 'a Dockerfile';
      throw new Refusal(
        `${what} needs buildah ${oldest} or later, and this cell has ${buildah.version}: ${NEWER_BUILDAH}`,
      );
    }
    const hold = (blobs: string[]): void => this.results.hold(id, { app, blobs });
    hold([]);
    const bases = await this.#registries.fetchBases(images, { ...build, ...caller, mirror: dockerfile.mirror, hold });
    const known = this.#knownLayers(app, [...bases.values()]);
    // Written down, since a restarted cell may be the one that collects the result.
    this.results.hold(id, {
      app,
      blobs: known.map(({ digest }) => digest),
      reusable: known,
      bases: [...bases.values()],
    });

    const ignored = await ignoreRulesOf(source, dockerfile.path);
    const keys = await keysOf(needs.binds, source, id);
    await removeTree(folders.job);
    writeJob(
      folders.job,
      { buildah: buildah.path, build: dockerfile, needs, keys, ignored, name, bases, known },
      this.results.blobs,
    );
    const binds = [
      ...buildah.binds,
      { from: folders.job, to: INSIDE.job },
      { from: source, to: INSIDE.source },
      { from: makeCache(folders.cache), to: INSIDE.cache, writable: true },
    ];
    return { root: makeRoot(join(this.options.folder, 'root')), binds };
  }

  async collect({ id, app, dockerfile, folders }: ImageBuild, sandbox: Sandbox, caller: Caller): Promise<BuildResult> {
    const { results } = this;
    const { reusable = [], bases = [] } = results.all.get(id) ?? {};
    const keep = async (chunks: AsyncIterable<Buffer> | Buffer[]): ReturnType<typeof results.blobs.put> => {
      const blob = await results.blobs.put(chunks, undefined, caller.signal);
      results.hold(id, { app, blobs: [blob.digest] });
      return blob;
    };
    const read = async (path: string): Promise<Buffer> =>
      buffer(limited(await sandbox.readFile(path), MAX_DOCUMENT_BYTES));
    const pathOf = ({ digest }: { digest: string }): string => `${OUTPUT.blobs}/${digest.slice('sha256:'.length)}`;
    const settings = await read(OUTPUT.config);
    const [listed] = index.parse(JSON.parse(String(await read(OUTPUT.index)))).manifests;
    const written = writtenManifest.parse(JSON.parse(String(await read(pathOf(listed!))))).layers;
    const layers: StoredLayer[] = [];
    for (const [at, diffId] of diffIdsIn(settings).entries()) {
      let layer = [...layers, ...reusable].find((one) => one.diffId === diffId);
      if (!layer) {
        const blob = await keep(limited(await sandbox.readFile(pathOf(written[at]!)), MAX_RESULT_FILE_BYTES));
        layer = { ...blob, diffId, mediaType: written[at]!.mediaType, annotations: BUILT_LAYER };
      }
      layers.push(layer);
    }
    const config = await keep([settings]);
    const manifest = await keep([manifestOf({ config, layers })]);
    await Promise.all([
      // What no cell could run is better refused now than by its first instance.
      describeImage(sourceIn(results.blobs), manifest.digest, { ...caller, deadlineMs: Infinity }),
      removeTree(join(folders.cache, 'out')),
    ]);
    const files = [...new Map([manifest, config, ...layers].map(({ digest, size }) => [digest, size]))];
    const result = {
      digest: manifest.digest,
      blobs: files.map(([digest]) => digest),
      bytes: files.reduce((sum, [, size]) => sum + size, 0),
    };
    const blobs = [...result.blobs, ...bases.flatMap((base) => this.#filesOf(base))];
    results.hold(id, { app, blobs, digest: result.digest, isImage: true }, { replace: true });
    if (!dockerfile.registry) return result;

    const repository = `${dockerfile.registry}/${app}`;
    caller.say(`Pushing to ${repository}`);
    await this.#registries.push(repository, `build-${id}`, result.digest, caller).catch((cause: unknown) => {
      const said = causeOf(cause);
      const advice = said.includes('wants credentials') ? '. A cell pushes with the login in its --docker-config.' : '';
      throw new Error(`cannot push to ${repository}: ${said}${advice}`, { cause });
    });
    return { ...result, blobs: [], repository };
  }

  close(): void {
    this.#registries.close();
  }

  #filesOf(manifest: string): string[] {
    const { config, layers } = readImage(this.results.blobs, manifest);
    return [manifest, config.digest, ...layers.map(({ digest }) => digest)];
  }

  /** Those of the base images, and of the app's own earlier images. */
  #knownLayers(app: string, bases: string[]): StoredLayer[] {
    const { blobs, all } = this.results;
    const own = [...all.values()].flatMap((held) =>
      held.app === app && held.isImage && blobs.has(held.digest!) ? held.digest! : [],
    );
    const layers = [...own, ...bases].flatMap((manifest) => readImage(blobs, manifest).layers);
    const usable = layers.filter(({ digest, diffId }) => blobDigest.safeParse(diffId).success && blobs.has(digest));
    return [...new Map(usable.map((layer) => [layer.diffId, layer])).values()];
  }
}
