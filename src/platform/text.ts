// It has no I/O, so the pure layers may import it too.
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';

/**
 * Bytes that a user gave, as text. Windows shells and editors save with a byte-order mark, often in UTF-16; the mark is
 * followed and dropped. With `fatal`, bytes that are not text throw instead of becoming U+FFFD.
 */
export function decodeText(bytes: Uint8Array, { unmarked = 'utf-8', fatal = false } = {}): string {
  return new TextDecoder(getBOMEncoding(bytes) ?? unmarked, { fatal }).decode(bytes);
}
