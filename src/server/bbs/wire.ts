// Responses and events are put together from the bytes that records keep, without decoding them.
import { type Bytes, packText } from '../../core/state/bytes.js';

function varint(value: number): Bytes {
  let bytes = '';
  for (let rest = value; ; rest >>>= 7) {
    if (rest < 0x80) return bytes + String.fromCharCode(rest);
    bytes += String.fromCharCode((rest & 0x7f) | 0x80);
  }
}

/** What comes before a nested message of this length. Field numbers here are all below 16. */
export function fieldHeader(number: number, length: number): Bytes {
  return String.fromCharCode((number << 3) | 2) + varint(length);
}

/** A nested message, or nothing if there is none. */
export function field(number: number, message: Bytes | undefined): Bytes {
  return message === undefined ? '' : fieldHeader(number, message.length) + message;
}

/** The nested message of a single field. */
export function contentOf(bytes: Bytes): Bytes {
  let lengthEnd = 1;
  while (bytes.charCodeAt(lengthEnd) >= 0x80) lengthEnd++;
  return bytes.slice(lengthEnd + 1);
}

export function textField(number: number, text: string): Bytes {
  return text === '' ? '' : field(number, packText(text));
}

/** How many bytes `field` makes of a message of this length. */
export function fieldSize(length: number): number {
  return 1 + Math.max(1, Math.ceil((32 - Math.clz32(length)) / 7)) + length;
}
