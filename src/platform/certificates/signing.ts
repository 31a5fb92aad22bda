// Import this only when there is something to sign: the library takes a while to load.
import 'reflect-metadata';
import * as x509 from '@peculiar/x509';
import { createPrivateKey, createPublicKey, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import { type Certified, newKeyPair, signingAlgorithmOf } from './keys.js';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const LONGEST_COMMON_NAME = 64;
const { digitalSignature, keyEncipherment, keyAgreement, keyCertSign, cRLSign } = x509.KeyUsageFlags;
const { clientAuth, serverAuth } = x509.ExtendedKeyUsage;

export interface Subject {
  readonly commonName: string;
  /** Organizational units. */
  readonly units?: readonly string[];
  readonly validFromMs: number;
  readonly expiresAtMs: number;
}

/** A server is known by its host names and addresses, a client by one URI. Only what has both can be both. */
export interface Purpose {
  readonly hosts?: readonly string[];
  readonly uri?: string;
}

const publicKeyIn = (pem: string): x509.PublicKey =>
  new x509.PublicKey(new Uint8Array(createPublicKey(pem).export({ type: 'spki', format: 'der' })));

const nameOf = (host: string): x509.JsonGeneralName => ({ type: isIP(host) ? 'ip' : 'dns', value: host });

/** As Go writes it: all units in one set, in the order that DER demands. Each value is marked as text, or `#` would mean hex. */
function distinguishedName(commonName: string, units: readonly string[]): x509.Name {
  const sorted = units.map((unit) => Buffer.from(unit)).sort((a, b) => a.length - b.length || a.compare(b));
  const OU = sorted.map((unit) => ({ utf8String: unit.toString() }));
  return new x509.Name([...(OU.length > 0 ? [{ OU }] : []), { CN: [commonName] }] as x509.JsonNameParams);
}

async function sign(
  { commonName, units, validFromMs, expiresAtMs }: Subject,
  publicKey: x509.PublicKey,
  issuer: { readonly name?: x509.Name; readonly key: string },
  extensions: x509.Extension[],
): Promise<string> {
  const subject = distinguishedName(commonName.slice(0, LONGEST_COMMON_NAME), units ?? []);
  const algorithm = signingAlgorithmOf(issuer.key)!;
  const der = createPrivateKey(issuer.key).export({ type: 'pkcs8', format: 'der' });
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: issuer.name ?? subject,
    notBefore: new Date(validFromMs),
    notAfter: new Date(expiresAtMs),
    publicKey,
    signingKey: await webcrypto.subtle.importKey('pkcs8', der, algorithm, false, ['sign']),
    signingAlgorithm: algorithm,
    extensions: [...extensions, await x509.SubjectKeyIdentifierExtension.create(publicKey)],
  });
  return `${certificate.toString('pem')}\n`;
}

export async function makeAuthority(subject: Subject): Promise<Certified> {
  const { publicKey, privateKey: key } = await newKeyPair();
  const cert = await sign(subject, publicKeyIn(publicKey), { key }, [
    new x509.BasicConstraintsExtension(true, 0, true),
    new x509.KeyUsagesExtension(keyCertSign | cRLSign, true),
  ]);
  return { cert, key };
}

export async function certify(authority: Certified, publicKey: string, subject: Subject & Purpose): Promise<string> {
  const issuer = new x509.X509Certificate(authority.cert);
  const { uri, hosts = [] } = subject;
  const names: x509.JsonGeneralName[] = [...(uri ? [{ type: 'url', value: uri } as const] : []), ...hosts.map(nameOf)];
  const usages = [...(uri ? [clientAuth] : []), ...(hosts.length > 0 ? [serverAuth] : [])];
  return sign(subject, publicKeyIn(publicKey), { name: issuer.subjectName, key: authority.key }, [
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.KeyUsagesExtension(digitalSignature, true),
    new x509.ExtendedKeyUsageExtension(usages),
    new x509.SubjectAlternativeNameExtension(names),
    await x509.AuthorityKeyIdentifierExtension.create(issuer.publicKey),
  ]);
}

/** With the names and usages of Diego's instance identity. The CA is the operator's, and may be of any make. */
export function certifyInstance(
  authority: Certified,
  publicKey: string,
  subject: Subject & { readonly address: string },
): Promise<string> {
  const issuer = new x509.X509Certificate(authority.cert);
  const keyId = issuer.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  return sign(subject, publicKeyIn(publicKey), { name: issuer.subjectName, key: authority.key }, [
    new x509.KeyUsagesExtension(digitalSignature | keyEncipherment | keyAgreement, true),
    new x509.ExtendedKeyUsageExtension([clientAuth, serverAuth]),
    ...(keyId ? [new x509.AuthorityKeyIdentifierExtension(keyId)] : []),
    new x509.SubjectAlternativeNameExtension([{ type: 'dns', value: subject.commonName }, nameOf(subject.address)]),
  ]);
}

/** A request, in PEM, that a CA certify this key for the host. */
export async function certificateRequest(host: string, key: string): Promise<string> {
  const der = createPrivateKey(key).export({ type: 'pkcs8', format: 'der' });
  const request = await x509.Pkcs10CertificateRequestGenerator.create({
    keys: {
      privateKey: await webcrypto.subtle.importKey('pkcs8', der, ALGORITHM, false, ['sign']),
      publicKey: await publicKeyIn(key).export(),
    },
    signingAlgorithm: ALGORITHM,
    extensions: [new x509.SubjectAlternativeNameExtension([{ type: 'dns', value: host }])],
  });
  return request.toString('pem');
}
