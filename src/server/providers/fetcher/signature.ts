import type { Key, PartialConfig, SignaturePacket } from 'openpgp';
import { messageOf } from '../../../platform/errors.js';

/** OpenTofu takes the DSA keys and the SHA-1 signatures that some authors still have, so skep must too. */
const AS_OPENTOFU: PartialConfig = {
  minRSABits: 1024,
  rejectCurves: new Set(),
  rejectMessageHashAlgorithms: new Set(),
  rejectPublicKeyAlgorithms: new Set(),
};
/** To the library, no date at all means that nothing has expired. Its types do not say so. */
const TIMELESS = null as unknown as Date;

export interface Signer {
  readonly keyId: string;
  readonly isExpired: boolean;
}

function failingAs(what: string): (error: unknown) => never {
  return (cause) => {
    throw new Error(`${what}: ${messageOf(cause)}`, { cause });
  };
}

/**
 * Checks a detached signature against each of the armoured keys. An expired one counts only if no other made it. As in
 * OpenTofu, a key is judged as it is now, and not as it was when it signed: one that was since revoked is refused.
 */
export async function checkSignature(document: Buffer, signature: Buffer, keys: readonly string[]): Promise<Signer> {
  // It is large, and a mirror needs none of it.
  const openpgp = await import('openpgp');
  const config = { ...openpgp.config, ...AS_OPENTOFU };
  if (signature.includes('-----BEGIN PGP')) throw new Error('its signature is ASCII-armoured, and must be binary');
  const { packets } = await openpgp
    .readSignature({ binarySignature: signature, config })
    .catch(failingAs('its signature cannot be read'));
  const [signed] = (await openpgp.createMessage({ binary: document })).packets;

  async function check(key: Key, packet: SignaturePacket): Promise<Signer> {
    const keyId = key.getKeyID().toHex().toUpperCase();
    const checkAt = async (date: Date): Promise<void> => {
      const { keyPacket } = await key.getSigningKey(packet.issuerKeyID, date, undefined, config);
      await packet.verify(keyPacket, packet.signatureType!, signed!, date, true, config);
    };
    if (![openpgp.enums.signature.binary, openpgp.enums.signature.text].includes(packet.signatureType!))
      throw new Error('its signature is not that of a document');
    await checkAt(TIMELESS).catch(failingAs(`its SHA256SUMS has no valid signature by the key ${keyId}`));
    const isExpired = await checkAt(new Date()).then(
      () => false,
      () => true,
    );
    return { keyId, isExpired };
  }

  let expired: Signer | undefined;
  for (const armoredKeys of keys) {
    const ring = await openpgp
      .readKeys({ armoredKeys, config })
      .catch(failingAs('a key that the registry gives cannot be read'));
    const [pair] = [...packets].flatMap((packet) =>
      ring.filter((key) => key.getKeys(packet.issuerKeyID).length > 0).map((key) => ({ key, packet })),
    );
    const signer = pair && (await check(pair.key, pair.packet));
    if (signer && !signer.isExpired) return signer;
    expired ??= signer;
  }
  if (expired) return expired;
  throw new Error('its SHA256SUMS was signed by none of the keys that the registry gives');
}
