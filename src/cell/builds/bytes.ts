import { pipeline } from 'node:stream';
import { createGzip } from 'node:zlib';
import { formatBytes } from '../../api/format.js';

/** The largest layer or folder that a cell's caches accept. */
export const MAX_RESULT_FILE_BYTES = 10 * 2 ** 30;

/** A deploy waits for it, and the fastest level is several times faster than the usual one. */
export function compressed(archive: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  return pipeline(archive, createGzip({ level: 1, chunkSize: 256 * 1024 }), () => {});
}

export async function* limited(chunks: AsyncIterable<Buffer>, maxBytes: number): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of chunks) {
    if ((bytes += chunk.length) > maxBytes)
      throw new Error(`a file of the build is larger than ${formatBytes(maxBytes)}`);
    yield chunk;
  }
}
