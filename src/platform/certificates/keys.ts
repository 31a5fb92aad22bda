import { createPublicKey, generateKeyPair } from 'node:crypto';
import { promisify } from 'node:util';

/** In PEM. */
export interface KeyPair {
  readonly publicKey: string;
  readonly privateKey: string;
}

/** A certificate and its private key, in PEM. */
export interface Certified {
  readonly cert: string;
  readonly key: string;
}

const RSA_BITS = 2048;

const generate = promisify(generateKeyPair);

export async function newKeyPair(type: 'ec' | 'rsa' = 'ec'): Promise<KeyPair> {
  const { publicKey, privateKey } = await (type === 'ec'
    ? generate('ec', { namedCurve: 'P-256' })
    : generate('rsa', { modulusLength: RSA_BITS }));
  return {
    publicKey: publicKey.export({ type: 'spki', format: 'pem' }).toString(),
    privateKey: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}

/** P-256, or RSA of at least 2048 bits. */
export function isCertifiableKey(pem: string): boolean {
  try {
    const { asymmetricKeyType: type, asymmetricKeyDetails: details = {} } = createPublicKey(pem);
    return type === 'rsa' ? details.modulusLength! >= RSA_BITS : details.namedCurve === 'prime256v1';
  } catch {
    return false;
  }
}
