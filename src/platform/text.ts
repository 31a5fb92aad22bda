import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';

/**
 * Bytes that a user gave, as text. Windows shells and editors save with a byte-order mark, often in UTF-16; the mark is
 * followed and dropped. With `fatal`, bytes that are not text throw instead of becoming U+FFFD.
 */
export function decodeText(bytes: Uint8Array, { fatal = false } = {}): string {
  return new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal }).decode(bytes);
}
