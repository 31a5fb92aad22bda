/**
 * Bytes held as a string of one character each. A record kept this way costs a fraction of its decoded form, and unlike
 * a small Buffer it pins no pool.
 */
export type Bytes = string;

export function pack(bytes: Uint8Array): Bytes {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString('latin1');
}

export function unpack(bytes: Bytes): Buffer {
  return Buffer.from(bytes, 'latin1');
}
