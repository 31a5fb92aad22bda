import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { FatalFault } from './faults.js';
import { MAX_MANIFEST_BYTES } from './limits.js';

/** No file longer than this can hold a manifest within the limit, in any encoding. */
export const MAX_FILE_BYTES = 4 * MAX_MANIFEST_BYTES;
export const TOO_LARGE = 'a manifest may hold at most 1 MiB';

/** YAML's rule, which covers JSON: without a byte-order mark, a zero half of the first character means UTF-16. */
export function decodeYaml(bytes: Uint8Array, { fatal }: { fatal: boolean }): string {
  const unmarked = bytes[0] === 0 ? 'utf-16be' : bytes[1] === 0 ? 'utf-16le' : 'utf-8';
  return new TextDecoder(getBOMEncoding(bytes) ?? unmarked, { fatal }).decode(bytes);
}

function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}

function decode(bytes: Uint8Array): string {
  if (bytes.length > MAX_FILE_BYTES) throw new FatalFault(1, TOO_LARGE);
  try {
    return decodeYaml(bytes, { fatal: true });
  } catch {
    const text = decodeYaml(bytes, { fatal: false });
    const cause = 'this line is not valid UTF-8; save the file as UTF-8';
    throw new FatalFault(lineAt(text, text.indexOf('\ufffd')), cause);
  }
}

export function byteLength(text: string): number {
  return new TextEncoder().encode(text).length;
}

/** The same text however the file was saved: no byte-order mark, and lines that end in LF. */
export function cleanText(content: string | Uint8Array): string {
  const text = (typeof content === 'string' ? content : decode(content)).replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
  if (byteLength(text) > MAX_MANIFEST_BYTES) throw new FatalFault(1, TOO_LARGE);
  const zero = text.indexOf('\0');
  if (zero >= 0) throw new FatalFault(lineAt(text, zero), 'this line holds a NUL byte; save the file as UTF-8');
  return text;
}
