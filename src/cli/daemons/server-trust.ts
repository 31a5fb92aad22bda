// From the flags of `skep server` to how it is reached and whom it trusts.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { hostname, networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { createSecureContext } from 'node:tls';
import { SERVER_NAME } from '../../api/identity-names.js';
import { readCredentials } from '../../client/credentials.js';
import { type Address, formatAddress } from '../../platform/addresses.js';
import type { Certified } from '../../platform/certificates/keys.js';
import { causeOf } from '../../platform/errors.js';
import { readTextFile } from '../../platform/files.js';
import type { AdminFile } from '../../server/identity/local-admin.js';
import type { TrustOptions } from '../../server/identity/trust.js';
import { UsageError } from '../usage-error.js';
import { adminFileIn, writeAdminFile } from './control-plane.js';

const DEFAULT_CERTIFICATE_LIFETIME_MS = 90 * 24 * 60 * 60_000;
const LOOPBACK_HOSTS = ['localhost', '127.0.0.1', '::1'];

export interface TrustFlags {
  listen: Address;
  locketListen?: Address;
  bbsListen?: Address;
  advertise?: string[];
  certificateLifetime?: number;
  caFile?: string;
  certFile?: string;
  keyFile?: string;
}

function readPem(path: string): string {
  try {
    return readTextFile(path);
  } catch (cause) {
    throw new Error(`cannot read ${path}: ${causeOf(cause)}`, { cause });
  }
}

function readOutsideCa(path: string): string {
  const pem = readPem(path);
  try {
    new X509Certificate(pem);
  } catch (cause) {
    throw new Error(`${path} holds no certificate in PEM`, { cause });
  }
  // It is handed to clients, so a key that is kept in the same file stays behind.
  return (pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []).join('\n') + '\n';
}

function readOutsideCertificate({ certFile, keyFile }: TrustFlags): Certified | undefined {
  if (!certFile && !keyFile) return undefined;
  if (!certFile || !keyFile) throw new UsageError('--cert-file and --key-file go together');
  const own = { cert: readPem(certFile), key: readPem(keyFile) };
  if (intactPair(own)) return own;
  throw new Error(`${certFile} and ${keyFile} are not a certificate and its key in PEM`);
}

function intactPair(own: Certified): boolean {
  try {
    createSecureContext(own);
    return new X509Certificate(own.cert).checkPrivateKey(createPrivateKey(own.key));
  } catch {
    return false;
  }
}

const isWildcard = (host: string): boolean => host === '0.0.0.0' || host === '::';
const urlOf = (address: Address): string => `https://${formatAddress(address)}`;

/** What other machines may call a server that listens on this host, the likeliest first. */
function hostsBehind(host: string): string[] {
  if (!isWildcard(host)) return [host];
  const own = Object.values(networkInterfaces()).flatMap((addresses) => addresses ?? []);
  return [
    ...own.filter(({ internal, family }) => !internal && family === 'IPv4').map(({ address }) => address),
    hostname(),
  ];
}

function localUrlOf({ host, port }: Address): string {
  return urlOf({ host: isWildcard(host) ? '127.0.0.1' : host, port });
}

function adminFile(dataFolder: string, urls: string[]): AdminFile {
  return {
    read() {
      try {
        return readCredentials(adminFileIn(dataFolder)).tls;
      } catch {
        return undefined;
      }
    },
    write: (own) => writeAdminFile(dataFolder, { urls, tls: { ...own, servername: SERVER_NAME } }),
  };
}

export function trustFrom(flags: TrustFlags, dataFolder: string): TrustOptions {
  const { listen, advertise = [], caFile } = flags;
  const listening = hostsBehind(listen.host);
  const forDiego = [flags.locketListen, flags.bbsListen].flatMap((address) =>
    address ? hostsBehind(address.host) : [],
  );
  const advertised = advertise.map((url) => new URL(url).hostname.replace(/[[\]]/g, ''));
  return {
    hosts: [...new Set([...advertised, ...listening, ...forDiego, ...LOOPBACK_HOSTS])],
    certificateLifetimeMs: flags.certificateLifetime ?? DEFAULT_CERTIFICATE_LIFETIME_MS,
    cacheFile: join(dataFolder, 'server-certificates.json'),
    outsideCa: caFile ? readOutsideCa(caFile) : undefined,
    outsideCertificate: readOutsideCertificate(flags),
    urlsOf: ({ port }) => (advertise.length > 0 ? advertise : [urlOf({ host: listening[0]!, port })]),
    adminFileOf: (address) => adminFile(dataFolder, [...new Set([localUrlOf(address), ...advertise])]),
  };
}
