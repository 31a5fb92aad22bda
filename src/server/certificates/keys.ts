// The keys that certificates are got with, and the local CA.
import { type IssuingKey, issuingKeys } from '../../core/certificates/records.js';
import { accept, answering } from '../../core/decision.js';
import { BACKDATING_MS } from '../../platform/certificates/inspect.js';
import { type Certified, newKeyPair } from '../../platform/certificates/keys.js';
import { type Clock, wallTimeMs } from '../../platform/clock.js';
import type { Engine } from '../engine/engine.js';
import { valueOf } from '../http/http-error.js';

const DAY_MS = 86_400_000;
const LOCAL_CA_MS = 7300 * DAY_MS;
const LOCAL_CERTIFICATE_MS = 90 * DAY_MS;

/** Of two that are made at once, the first to be stored counts. */
async function madeOnce(engine: Engine, name: string, make: () => Promise<IssuingKey>): Promise<IssuingKey> {
  const known = await engine.read((state) => issuingKeys.get(state, name));
  if (known) return known;
  const made = await make();
  return valueOf(
    await engine.record((state) => {
      const first = issuingKeys.get(state, name);
      return answering(first ?? made, accept(first ? [] : [issuingKeys.put(state, name, made)]));
    }),
  );
}

export async function accountKey(engine: Engine, newKey: () => Promise<string>): Promise<string> {
  return (await madeOnce(engine, 'acme-account', async () => ({ key: await newKey() }))).key;
}

/** It is not the cluster's own CA, so trusting it in a browser vouches for no server or client of the cluster. */
export async function localCa({ engine, clock }: { engine: Engine; clock: Clock }): Promise<Certified> {
  const { key, cert } = await madeOnce(engine, 'local-ca', async () => {
    const { makeAuthority } = await import('../../platform/certificates/signing.js');
    const nowMs = wallTimeMs(clock);
    const commonName = `skep local CA ${nowMs.toString(36)}`;
    return makeAuthority({ commonName, validFromMs: 0, expiresAtMs: nowMs + LOCAL_CA_MS });
  });
  return { key, cert: cert! };
}

export async function signLocally(host: string, parts: { engine: Engine; clock: Clock }): Promise<Certified> {
  const { certify } = await import('../../platform/certificates/signing.js');
  const [ca, { publicKey, privateKey: key }, nowMs] = [
    await localCa(parts),
    await newKeyPair(),
    wallTimeMs(parts.clock),
  ];
  const life = { validFromMs: nowMs - BACKDATING_MS, expiresAtMs: nowMs + LOCAL_CERTIFICATE_MS };
  return { cert: await certify(ca, publicKey, { commonName: host, hosts: [host], ...life }), key };
}
