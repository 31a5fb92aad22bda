// A stored value is one of:
//   0, the bytes
//   1, the label's length, the label, a salt, a nonce, the bytes under AES-256-GCM, the tag
import { createCipheriv, createDecipheriv, createHmac, createSecretKey, type KeyObject } from 'node:crypto';
import { randomBytes } from 'node:crypto';
import type { Entry, Place, Shelf } from '../backend.js';
import type { Key, Keys } from './key-file.js';

const [PLAIN, SEALED] = [0, 1];
const [SALT_BYTES, NONCE_BYTES, TAG_BYTES] = [16, 12, 16];
/** Random nonces are safe for 2^32 values under one key, which a busy server reaches. So each salt gives a new key. */
const SEALS_PER_SALT = 2 ** 28;
const CACHED_SUBKEYS = 256;
const NONCES_AT_ONCE = 512;

/** Instances hold no definition or secret, and are most of what is written. Any other kind, known or not, is sealed. */
const staysPlain = (shelf: Shelf, kind: string): boolean => shelf === 'records' && kind === 'actual-lrp';

/** What a value is bound to, so that it cannot be moved to another place. */
const bindingOf = (shelf: Shelf, { kind, key }: Place): Buffer => Buffer.from(`${shelf}\0${kind}\0${key}`);

const subkeyOf = ({ secret }: Key, salt: Buffer): KeyObject =>
  createSecretKey(createHmac('sha256', secret).update('subkey ').update(salt).digest());

/** The label of the key that a stored value is under, if it is encrypted. */
export function labelOf(value: Buffer): string | undefined {
  return value[0] === SEALED ? value.toString('latin1', 2, 2 + value[1]!) : undefined;
}

export class Cipher {
  readonly #subkeys = new Map<string, KeyObject>();
  #sealing: { header: Buffer; subkey: KeyObject; left: number } | undefined;
  #nonces = Buffer.alloc(0);

  constructor(readonly keys: Keys) {}

  /** `bytes` may be a string of one character each. */
  seal(shelf: Shelf, place: Place, bytes: Uint8Array | string): Buffer {
    if (staysPlain(shelf, place.kind)) {
      const value = Buffer.allocUnsafe(1 + bytes.length);
      value[0] = PLAIN;
      if (typeof bytes === 'string') value.write(bytes, 1, 'latin1');
      else value.set(bytes, 1);
      return value;
    }
    if (!this.#sealing?.left) this.#sealing = this.#newSalt();
    this.#sealing.left--;
    const nonce = this.#nextNonce();
    const cipher = createCipheriv('aes-256-gcm', this.#sealing.subkey, nonce).setAAD(bindingOf(shelf, place));
    const sealed = typeof bytes === 'string' ? cipher.update(bytes, 'latin1') : cipher.update(bytes);
    return Buffer.concat([this.#sealing.header, nonce, sealed, cipher.final(), cipher.getAuthTag()]);
  }

  open(shelf: Shelf, entry: Entry): Buffer {
    const { kind, key, value } = entry;
    if (value[0] === PLAIN && staysPlain(shelf, kind)) return value.subarray(1);
    const damaged = (): Error => new Error(`the stored ${kind} ${JSON.stringify(key)} is damaged: it does not decrypt`);
    const nonceAt = 2 + (value[1] ?? 0) + SALT_BYTES;
    const [bodyAt, tagAt] = [nonceAt + NONCE_BYTES, value.length - TAG_BYTES];
    if (value[0] !== SEALED || tagAt < bodyAt) throw damaged();
    const subkey = this.#subkeyFor(value.subarray(0, nonceAt));
    const decipher = createDecipheriv('aes-256-gcm', subkey, value.subarray(nonceAt, bodyAt));
    decipher.setAAD(bindingOf(shelf, entry)).setAuthTag(value.subarray(tagAt));
    const bytes = decipher.update(value.subarray(bodyAt, tagAt));
    try {
      decipher.final();
    } catch {
      throw damaged();
    }
    return bytes;
  }

  #newSalt(): { header: Buffer; subkey: KeyObject; left: number } {
    const [key] = this.keys;
    const salt = randomBytes(SALT_BYTES);
    const header = Buffer.concat([Buffer.of(SEALED, key.label.length), Buffer.from(key.label), salt]);
    return { header, subkey: subkeyOf(key, salt), left: SEALS_PER_SALT };
  }

  #nextNonce(): Buffer {
    const nonces = this.#nonces.length > 0 ? this.#nonces : randomBytes(NONCE_BYTES * NONCES_AT_ONCE);
    this.#nonces = nonces.subarray(NONCE_BYTES);
    return nonces.subarray(0, NONCE_BYTES);
  }

  #subkeyFor(header: Buffer): KeyObject {
    const name = header.toString('latin1');
    let subkey = this.#subkeys.get(name);
    if (subkey) return subkey;
    const label = labelOf(header);
    const key = this.keys.find((candidate) => candidate.label === label);
    if (!key) throw new Error(`a stored value needs the encryption key ${JSON.stringify(label)}, which is not at hand`);
    if (this.#subkeys.size >= CACHED_SUBKEYS) this.#subkeys.clear();
    this.#subkeys.set(name, (subkey = subkeyOf(key, header.subarray(-SALT_BYTES))));
    return subkey;
  }
}
