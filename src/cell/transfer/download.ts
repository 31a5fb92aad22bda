import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { formatBytes } from '../../api/format.js';
import type { Clock } from '../../platform/clock.js';
import { isDiskFullError } from '../../platform/disk-space.js';
import { causeOf } from '../../platform/errors.js';
import { FinalError, withAttempts } from './attempts.js';

const ATTEMPTS = { most: 4, pauses: { firstMs: 700, longestMs: 2800 } };
const ALGORITHMS = new Set(['md5', 'sha1', 'sha256', 'sha512']);

export interface Validators {
  etag?: string;
  lastModified?: string;
}

export interface Download {
  open(signal: AbortSignal): Promise<IncomingMessage>;
  file: string;
  checksum: { algorithm: string; value: string } | undefined;
  maxBytes: number;
}

/** Writes the body to the file. Resolves to undefined if the server says that it has not changed. */
export async function download(
  { open, file, checksum, maxBytes }: Download,
  clock: Clock,
  signal: AbortSignal,
): Promise<{ bytes: number; validators: Validators } | undefined> {
  const algorithm = checksum?.algorithm.toLowerCase();
  if (algorithm !== undefined && !ALGORITHMS.has(algorithm)) throw new Error(`unknown checksum algorithm ${algorithm}`);

  return withAttempts({ ...ATTEMPTS, clock, signal }, async (signal) => {
    const response = await open(signal);
    if (response.statusCode !== 200) {
      response.destroy();
      if (response.statusCode === 304) return undefined;
      throw new Error(`the server answered with status ${response.statusCode}`);
    }
    const hash = algorithm === undefined ? undefined : createHash(algorithm);
    let bytes = 0;
    async function* measure(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
      for await (const chunk of chunks) {
        if ((bytes += chunk.length) > maxBytes) throw new RangeError();
        hash?.update(chunk);
        yield chunk;
      }
    }
    await pipeline(response, measure, createWriteStream(file), { signal }).catch((error: unknown) => {
      if (isDiskFullError(error)) throw new FinalError(causeOf(error), { cause: error });
      throw bytes > maxBytes ? new FinalError(`it is over the limit of ${formatBytes(maxBytes)}`) : error;
    });
    const [got, wanted] = [hash?.digest('hex'), checksum?.value.replaceAll('"', '').toLowerCase()];
    if (got !== wanted) throw new FinalError(`its ${algorithm} checksum is ${got}, not ${wanted}`);
    return { bytes, validators: { etag: response.headers.etag, lastModified: response.headers['last-modified'] } };
  });
}
