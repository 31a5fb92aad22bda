// Go's strings are UTF-8 bytes, so its lengths and its order differ from JavaScript's.

const encoder = new TextEncoder();
/** A byte-order mark is part of a user's text. */
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

export const toUtf8 = (text: string): Uint8Array => encoder.encode(text);
export const fromUtf8 = (bytes: Uint8Array): string => decoder.decode(bytes);

export function isLongerThan(text: string, maxBytes: number): boolean {
  return text.length > maxBytes || (text.length * 3 > maxBytes && toUtf8(text).length > maxBytes);
}

/** Surrogates stand for code points above all the rest, though their own numbers are lower than some. */
function rank(codeUnit: number): number {
  return codeUnit >= 0xd800 && codeUnit < 0xe000 ? codeUnit + 0x10000 : codeUnit;
}

function compareAsUtf8(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  for (let at = 0; at < shared; at++) {
    const left = a.charCodeAt(at);
    const right = b.charCodeAt(at);
    if (left !== right) return rank(left) - rank(right);
  }
  return a.length - b.length;
}

export function sortedKeys(map: object): string[] {
  const keys = Object.keys(map);
  // Most maps were decoded from our own bytes, and are in order already.
  for (let at = 1; at < keys.length; at++) {
    if (compareAsUtf8(keys[at - 1]!, keys[at]!) > 0) return keys.sort(compareAsUtf8);
  }
  return keys;
}
