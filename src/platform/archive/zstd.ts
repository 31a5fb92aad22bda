// Node 20 has no zstd, and that of later versions stops after the first frame.
import { Decompress } from 'fzstd';

/** Four bytes can stand for 128 KiB, so this bounds what one step holds in memory. */
const STEP_BYTES = 2048;

/** `start` is the beginning of a file as Latin-1. It may open with a frame that is to be skipped. */
export function isZstd(start: string): boolean {
  return start.startsWith('\x28\xb5\x2f\xfd') || (/^[P-_]/.test(start) && start.startsWith('\x2a\x4d\x18', 1));
}

export async function* inflateZstd(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const inflated: Buffer[] = [];
  const decoder = new Decompress((data) => data.length > 0 && inflated.push(Buffer.from(data)));
  const push = (data: Uint8Array, isLast: boolean): Buffer[] => {
    try {
      decoder.push(data, isLast);
    } catch (cause) {
      throw new Error('its zstd compression is damaged', { cause });
    }
    return inflated.splice(0);
  };
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += STEP_BYTES) yield* push(chunk.subarray(at, at + STEP_BYTES), false);
  }
  yield* push(new Uint8Array(), true);
}
