import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import type { Clock } from '../../../../platform/clock.js';
import { BackOff } from '../../../../platform/retry.js';
import type { Image } from './manifests.js';
import { checkDigest, type ImageSource } from './registry.js';
import { type Call, Unavailable } from './registry-client.js';

const PAUSES = { firstMs: 250, longestMs: 10_000 };
/** Breaks in a row that brought no new byte. Others are bounded by the time that a pull may take. */
const FRUITLESS_BREAKS = 4;

export interface Download {
  repository: ImageSource;
  layer: Image['layers'][number];
  clock: Clock;
  progress(bytes: number): void;
}

/** Fetches a layer into a file and checks it. After a break it goes on from where it was. */
export function downloadLayer(download: Download, file: string, call: Call): Promise<void> {
  return pipeline(checkedLayer(download, call), createWriteStream(file));
}

export async function* checkedLayer(
  { repository, layer, clock, progress }: Download,
  call: Call,
): AsyncGenerator<Buffer> {
  const { digest, size } = layer;
  const [algorithm = ''] = digest.split(':');
  const hash = createHash(algorithm);
  const backOff = new BackOff(PAUSES);
  for (let bytes = 0, breaks = 0; bytes < size; await backOff.wait({ clock, signal: call.signal })) {
    const chunks = await repository.blob(digest, bytes, call);
    try {
      for await (const chunk of chunks) {
        bytes += chunk.length;
        if (bytes > size) throw new Error(`the registry sent more than the ${size} bytes of ${digest}`);
        breaks = 0;
        backOff.reset();
        progress(bytes);
        hash.update(chunk);
        yield chunk;
      }
      break;
    } catch (error) {
      if (!(error instanceof Unavailable) || ++breaks > FRUITLESS_BREAKS) throw error;
    }
  }
  checkDigest(`${algorithm}:${hash.digest('hex')}`, digest);
}
