// Brings a manifest's archives to the server, sending only the files that it lacks.
import { pipeline, Readable } from 'node:stream';
import { createGzip } from 'node:zlib';
import { describeLastSource, findArtifact, uploadArtifact, uploadChanges } from '../../api/artifacts.js';
import { formatBytes } from '../../api/format.js';
import { type ApiClient, ApiError } from '../../client/api-client.js';
import { deltaOf, findParts } from '../../platform/archive/delta.js';
import { startProgress } from '../output/progress.js';
import { print, printable } from '../output/style.js';
import { count } from '../output/words.js';
import type { LoadedManifest, Source } from './read-with-sources.js';

/** Each write to zlib is a trip to another thread. */
const BATCH_BYTES = 256 * 1024;
/** Nearly as small as zlib's default, in half of the time. */
const GZIP_LEVEL = 3;

function* inBatches(chunks: Iterable<Buffer>, passed: (bytes: number) => void): Generator<Buffer> {
  let [batch, size, total]: [Buffer[], number, number] = [[], 0, 0];
  for (const chunk of chunks) {
    batch.push(chunk);
    if ((size += chunk.length) < BATCH_BYTES) continue;
    passed((total += size));
    yield Buffer.concat(batch);
    [batch, size] = [[], 0];
  }
  if (size > 0) yield Buffer.concat(batch);
}

type Stream = (chunks: Iterable<Buffer>, bytes: number) => Readable;

/** Each of these resolves to what it sent, in words. */
async function sendWhole(client: ApiClient, { sha256, bytes, files, chunks }: Source, stream: Stream): Promise<string> {
  await client.call(uploadArtifact, { sha256, bytes }, { body: () => stream(chunks(), bytes) });
  return `${count(files, 'file')}, ${formatBytes(bytes)}`;
}

async function sendChanges(client: ApiClient, app: string, source: Source, stream: Stream): Promise<string> {
  const { sha256, bytes, files, fingerprints, user } = source;
  const { sha256: base, index } = await client.call(describeLastSource, { app, ...user });
  const parts = source.parts.map((part, at) => ({ ...part, fingerprint: fingerprints[at]! }));
  const starts = findParts(parts, Buffer.from(index, 'base64'));
  const changed = parts.filter((_, at) => starts[at] === undefined);
  const changedBytes = changed.reduce((sum, part) => sum + part.bytes, 0);
  let sent = 0;
  async function* counted(compressed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    sent = 0;
    for await (const chunk of compressed) {
      sent += chunk.length;
      yield chunk;
    }
  }
  const body = (): Readable => {
    const gzip = createGzip({ level: GZIP_LEVEL, chunkSize: BATCH_BYTES });
    // A failure destroys both streams, and so reaches the request.
    return Readable.from(counted(pipeline(stream(deltaOf(parts, starts), changedBytes), gzip, () => {})));
  };
  await client.call(uploadChanges, { sha256, bytes, base }, { body });
  const changedFiles = changed.filter(({ isFile }) => isFile).length;
  return `${changedFiles < files ? `${changedFiles} of ` : ''}${count(files, 'file')}, ${formatBytes(sent)}`;
}

async function upload(client: ApiClient, app: string, source: Source): Promise<void> {
  if ((await client.call(findArtifact, { sha256: source.sha256 })).stored) return;
  const name = printable(source.name);
  const progress = startProgress();
  const stream: Stream = (chunks, bytes) => {
    const show = (done: number): void =>
      progress.show([`Uploading ${name}: ${formatBytes(done)} of ${formatBytes(bytes)}`]);
    return Readable.from(inBatches(chunks, show), { objectMode: false });
  };
  const sent = await sendChanges(client, app, source, stream)
    .catch((error: unknown) => {
      // An older server lacks these routes, and any may have dropped the last archive meanwhile.
      if (error instanceof ApiError && error.status === 404) return sendWhole(client, source, stream);
      throw error;
    })
    .finally(() => progress.stop());
  print(`Uploaded ${name} (${sent})`);
}

export async function uploadSources(client: ApiClient, { manifest, sources }: LoadedManifest): Promise<void> {
  for (const source of sources.values()) await upload(client, manifest.app, source);
}
