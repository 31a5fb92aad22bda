import { createHash, randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import {
  describeLastSource,
  downloadArtifact,
  findArtifact,
  uploadArtifact,
  uploadChanges,
} from '../../api/artifacts.js';
import { type Artifact, artifactFor, artifacts, lastArtifactOf, noteUploader } from '../../core/apps/artifacts.js';
import { accept, answering } from '../../core/decision.js';
import { MAX_SOURCE_BYTES } from '../../manifest/limits.js';
import { applyDelta, DeltaError, indexOfArchive } from '../../platform/archive/delta.js';
import { isDiskFullError } from '../../platform/disk-space.js';
import { messageOf } from '../../platform/errors.js';
import { serve, serveBytes } from '../http/endpoints.js';
import { HttpError, valueOf } from '../http/http-error.js';
import type { Identity, Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';
import { noRoomForSource } from '../storage/disk.js';

const CHUNK_BYTES = 1024 * 1024;
const BLOB_PREFIX = 'artifact/';

const tooLarge = (): HttpError => new HttpError(413, 'InvalidRequest', 'a source may hold at most 512 MiB');

/** The connection must outlive a refusal, or the caller would never see it. */
async function* bodyOf(request: IncomingMessage): AsyncGenerator<Buffer> {
  yield* request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>;
}

async function* inChunks(content: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  let [pieces, size]: [Uint8Array[], number] = [[], 0];
  for await (const piece of content) {
    pieces.push(piece);
    if ((size += piece.length) < CHUNK_BYTES) continue;
    yield Buffer.concat(pieces);
    [pieces, size] = [[], 0];
  }
  if (size > 0) yield Buffer.concat(pieces);
}

/** The bytes behind the `artifacts` table. They are written before their record, and deleted after it. */
class ArtifactBlobs {
  readonly #uploading = new Set<string>();

  constructor(private readonly parts: ServerParts) {
    parts.engine.listen({
      serving: () => this.#inBackground(this.#removeOrphans()),
      committed: (applied) => {
        for (const { changes } of applied) {
          for (const change of changes) {
            if (artifacts.owns(change) && change.before) this.#inBackground(parts.blobs.remove(change.before.blob));
          }
        }
      },
    });
  }

  async store(
    by: Identity,
    sha256: string,
    declaredBytes: number,
    content: AsyncIterable<Uint8Array>,
  ): Promise<number> {
    if (declaredBytes > MAX_SOURCE_BYTES) throw tooLarge();
    this.parts.disk.checkRoomFor(declaredBytes);
    const blob = BLOB_PREFIX + randomUUID();
    this.#uploading.add(blob);
    let isSurplus = true;
    try {
      const bytes = await this.#write(blob, sha256, content);
      // If the commit's outcome is unknown, the sweep after the reload decides.
      isSurplus = false;
      const decision = await this.parts.engine.execute((state) => {
        const added = artifacts.get(state, sha256) ? [] : [artifacts.put(state, sha256, { blob, bytes })];
        return answering(added.length === 0, accept([...added, ...noteUploader(state, by, sha256)]));
      });
      isSurplus = valueOf(decision);
      return bytes;
    } finally {
      this.#uploading.delete(blob);
      if (isSurplus) this.#inBackground(this.parts.blobs.remove(blob));
    }
  }

  async *read({ blob, bytes }: Artifact): AsyncGenerator<Uint8Array> {
    for (let index = 0, left = bytes; left > 0; index++) {
      const chunk = await this.parts.blobs.getChunk(blob, index);
      if (!chunk) throw new HttpError(404, 'ResourceNotFound', 'the artifact was dropped while it was read');
      left -= chunk.length;
      yield chunk;
    }
  }

  async #write(blob: string, sha256: string, content: AsyncIterable<Uint8Array>): Promise<number> {
    const hash = createHash('sha256');
    let [index, bytes] = [0, 0];
    for await (const chunk of inChunks(content)) {
      if ((bytes += chunk.length) > MAX_SOURCE_BYTES) throw tooLarge();
      hash.update(chunk);
      this.parts.disk.checkRoomFor(chunk.length);
      await this.parts.blobs.putChunk(blob, index++, chunk).catch((error: unknown) => {
        throw isDiskFullError(error) ? noRoomForSource("its database's disk is full") : error;
      });
    }
    if (hash.digest('hex') === sha256) return bytes;
    throw new HttpError(
      400,
      'InvalidRequest',
      'the upload does not have the SHA-256 that was given: did its files change?',
    );
  }

  /** What a crash left of an upload, or of a dropped artifact. */
  async #removeOrphans(): Promise<void> {
    const names = (await this.parts.blobs.names()).filter((name) => name.startsWith(BLOB_PREFIX));
    const orphans = await this.parts.engine.read((state) => {
      const used = new Set([...artifacts.all(state).values()].map(({ blob }) => blob));
      return names.filter((name) => !used.has(name) && !this.#uploading.has(name));
    });
    for (const name of orphans) await this.parts.blobs.remove(name);
  }

  #inBackground(work: Promise<void>): void {
    work.catch((error: unknown) => {
      if (this.parts.engine.isServing)
        this.parts.logger.warn({ cause: messageOf(error) }, 'cannot delete an artifact yet');
    });
  }
}

export function artifactRoutes(parts: ServerParts): Route[] {
  const blobs = new ArtifactBlobs(parts);
  const find = (identity: Identity, sha256: string): Promise<Artifact | undefined> =>
    parts.engine.read((state) => artifactFor(state, identity, sha256));
  const read = async (identity: Identity, sha256: string): Promise<AsyncIterable<Uint8Array>> => {
    const artifact = await find(identity, sha256);
    if (!artifact) throw new HttpError(404, 'ResourceNotFound', `there is no artifact ${sha256}`);
    return blobs.read(artifact);
  };
  return [
    serve(findArtifact, async ({ sha256 }, { identity }) => ({ stored: (await find(identity, sha256)) !== undefined })),
    serve(uploadArtifact, async ({ sha256, bytes }, { request, identity }) => {
      const declared = bytes ?? Number(request.headers['content-length'] ?? 0);
      return { bytes: await blobs.store(identity, sha256, declared, bodyOf(request)).finally(() => request.resume()) };
    }),
    serve(describeLastSource, async ({ app, name, mount }, { identity }) => {
      const sha256 = await parts.engine.read((state) => lastArtifactOf(state, app, name, mount));
      return { sha256, index: sha256 ? (await indexOfArchive(await read(identity, sha256))).toString('base64') : '' };
    }),
    serve(uploadChanges, async ({ sha256, bytes, base }, { request, identity }) => {
      try {
        return {
          bytes: await blobs.store(
            identity,
            sha256,
            bytes,
            applyDelta(request, base ? await read(identity, base) : []),
          ),
        };
      } catch (error) {
        throw error instanceof DeltaError ? new HttpError(400, 'InvalidRequest', error.message) : error;
      } finally {
        request.unpipe().resume();
      }
    }),
    serveBytes(downloadArtifact, ({ sha256 }, { identity }) => read(identity, sha256)),
  ];
}
