// From the flags of `skep server` to how it is reached and whom it trusts.
import { hostname, networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { SERVER_NAME } from '../../api/identity-names.js';
import { readCredentials } from '../../client/credentials.js';
import { type Address, formatAddress, withoutBrackets } from '../../platform/addresses.js';
import type { AdminFile } from '../../server/identity/local-admin.js';
import type { TrustOptions } from '../../server/identity/trust.js';
import { adminFileIn, writeAdminFile } from './control-plane.js';
import { readCertificates, readPair } from './pem-files.js';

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
  const advertised = advertise.map((url) => withoutBrackets(new URL(url).hostname));
  return {
    hosts: [...new Set([...advertised, ...listening, ...forDiego, ...LOOPBACK_HOSTS])],
    certificateLifetimeMs: flags.certificateLifetime ?? DEFAULT_CERTIFICATE_LIFETIME_MS,
    cacheFile: join(dataFolder, 'server-certificates.json'),
    outsideCa: caFile ? readCertificates(caFile) : undefined,
    outsideCertificate: readPair(flags.certFile, flags.keyFile, '--cert-file and --key-file'),
    urlsOf: ({ port }) => (advertise.length > 0 ? advertise : [urlOf({ host: listening[0]!, port })]),
    adminFileOf: (address) => adminFile(dataFolder, [...new Set([localUrlOf(address), ...advertise])]),
  };
}
