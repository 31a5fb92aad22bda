import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { SecureContext } from 'node:tls';
import type { Clock } from '../../platform/clock.js';
import { causeOf } from '../../platform/errors.js';
import { withAttempts } from './attempts.js';
import { parseUrl, request } from './http.js';

export class UnreadableError extends Error {}

export interface Upload {
  open(): Promise<Readable>;
  to: string;
  secureContext?: SecureContext;
  /** Where a copy goes, so that the digests hold for every attempt even if the original changes. */
  copy: string;
}

/** Resolves to the number of bytes sent. */
export async function upload(
  { open, to, secureContext, copy }: Upload,
  clock: Clock,
  signal: AbortSignal,
): Promise<number> {
  const url = parseUrl(to);
  const [md5, sha256] = [createHash('md5'), createHash('sha256')];
  let bytes = 0;
  async function* measure(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      bytes += chunk.length;
      md5.update(chunk);
      sha256.update(chunk);
      yield chunk;
    }
  }
  try {
    await pipeline(await open(), measure, createWriteStream(copy), { signal });
  } catch (cause) {
    throw new UnreadableError(causeOf(cause), { cause });
  }

  const headers = {
    'content-length': bytes,
    'content-type': 'application/octet-stream',
    'content-md5': md5.digest('base64'),
    'content-digest': `sha-256=:${sha256.digest('base64')}:`,
  };
  await withAttempts({ most: 3, pauses: { firstMs: 50, longestMs: 100 }, clock, signal }, async (signal) => {
    const response = await request(url, { method: 'POST', headers, signal, secureContext }, (outgoing) => {
      // A failure shows on the request.
      pipeline(createReadStream(copy), outgoing).catch(() => {});
    });
    response.destroy();
    if (response.statusCode! >= 400) throw new Error(`Status code ${response.statusCode}`);
  });
  return bytes;
}
