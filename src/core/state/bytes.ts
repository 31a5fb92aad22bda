import { encodeAs, type MessageInit, type MessageName } from '../../model/messages.js';

/**
 * Bytes held as a string of one character each. A record kept this way costs a fraction of its decoded form, and unlike
 * a small Buffer it pins no pool.
 */
export type Bytes = string;

export function pack(bytes: Uint8Array): Bytes {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString('latin1');
}

export function packMessage<Name extends MessageName>(type: Name, message: MessageInit<Name>): Bytes {
  return encodeAs(type, message, pack);
}

/** As UTF-8, which leaves ASCII as it is. */
export function packText(text: string): Bytes {
  return Buffer.byteLength(text) === text.length ? text : pack(Buffer.from(text));
}

const scratch = Buffer.allocUnsafeSlow(16 * 1024);

/** As `unpack`, for a caller who is done with the bytes before anyone calls this again. */
export function unpackBriefly(bytes: Bytes): Uint8Array {
  if (bytes.length > scratch.length) return unpack(bytes);
  return new Uint8Array(scratch.buffer, 0, scratch.write(bytes, 'latin1'));
}

export function unpack(bytes: Bytes): Buffer {
  return Buffer.from(bytes, 'latin1');
}
