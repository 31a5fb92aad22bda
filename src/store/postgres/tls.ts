// What libpq's `sslmode` and its files mean.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { checkServerIdentity, type ConnectionOptions, type PeerCertificate } from 'node:tls';
import { causeOf, codeOf } from '../../platform/errors.js';
import type { Parameters } from './url.js';

/** For each mode, whether each try at a host uses TLS. */
const TRIES: Readonly<Record<string, readonly boolean[]>> = {
  disable: [false],
  allow: [false, true],
  prefer: [true, false],
  require: [true],
  'verify-ca': [true],
  'verify-full': [true],
  // Not libpq's, but node-postgres's, which the first release took.
  'no-verify': [true],
};

/** Debian's, Red Hat's, SUSE's and Alpine's. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

function modeOf({ sslmode, sslrootcert, sslnegotiation }: Parameters): string {
  const isSystem = sslrootcert === 'system';
  const mode = sslmode ?? (isSystem || sslnegotiation === 'direct' ? 'verify-full' : 'prefer');
  if (!Object.hasOwn(TRIES, mode))
    throw new Error(
      `sslmode is disable, allow, prefer, require, verify-ca or verify-full, not ${JSON.stringify(mode)}`,
    );
  if (isSystem && mode !== 'verify-full')
    throw new Error('sslrootcert=system needs sslmode=verify-full, since anyone can get a certificate from those CAs');
  return mode;
}

function readIfThere(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch (cause) {
    if (codeOf(cause) === 'ENOENT' || codeOf(cause) === 'ENOTDIR') return undefined;
    throw new Error(`cannot read ${path}: ${causeOf(cause)}`, { cause });
  }
}

/** The file that a parameter names, or else the one in `~/.postgresql`, if this user can see that. */
function fileOf(given: string | undefined, usual: string): Buffer | undefined {
  const path = given ?? join(homedir(), '.postgresql', usual);
  return given || existsSync(path) ? readIfThere(path) : undefined;
}

/** What OpenSSL trusts on this machine. On one without any, Node's own list holds. */
function systemRoots(): Buffer[] | undefined {
  const { SSL_CERT_FILE: bundle = SYSTEM_BUNDLES.find(existsSync), SSL_CERT_DIR: folders = '' } = process.env;
  const hashed = folders
    .split(':')
    .filter(existsSync)
    .flatMap((folder) => readdirSync(folder).flatMap((name) => (/\.\d+$/.test(name) ? join(folder, name) : [])));
  const roots = [...(bundle ? [bundle] : []), ...hashed].flatMap((path) => readIfThere(path) ?? []);
  return roots.length > 0 ? roots : undefined;
}

/** libpq also takes an address that a certificate has as a name, unless it has addresses of its own. */
function checkName(name: string, certificate: PeerCertificate): Error | undefined {
  const others = certificate.subjectaltname?.split(', ') ?? [];
  const isCommonName = certificate.subject?.CN === name && !others.some((other) => other.startsWith('IP Address:'));
  return isIP(name) && (isCommonName || others.includes(`DNS:${name}`))
    ? undefined
    : checkServerIdentity(name, certificate);
}

function optionsFor(parameters: Parameters, mode: string, name: string): ConnectionOptions {
  const { sslrootcert, sslcert, sslkey, sslcrl, sslpassword } = parameters;
  const ca = sslrootcert === 'system' ? systemRoots() : fileOf(sslrootcert, 'root.crt');
  const mustVerify = mode.startsWith('verify-');
  if (mustVerify && !ca && sslrootcert && sslrootcert !== 'system')
    throw new Error(`sslrootcert: there is no file ${sslrootcert}`);
  const cert = fileOf(sslcert, 'postgresql.crt');
  const key = cert && fileOf(sslkey, 'postgresql.key');
  if (cert && !key) throw new Error('the client certificate has no key: name its file with sslkey');
  // Without a CA of the user's, where libpq gives up, the public ones are trusted. Then only the name shows who answers.
  const checksName = mode === 'verify-full' || (mustVerify && !ca);
  return {
    ...{ ca, cert, key, passphrase: sslpassword, crl: ca && fileOf(sslcrl, 'root.crl') },
    // Hosts that serve many databases on one address tell them apart by this.
    servername: isIP(name) ? undefined : name,
    rejectUnauthorized: mustVerify || (ca !== undefined && mode !== 'no-verify'),
    checkServerIdentity: (_, certificate) => (checksName ? checkName(name, certificate) : undefined),
  };
}

/** The ways to try a host of that name, in order. The files are read anew, since certificates are renewed. */
export function tlsTries(parameters: Parameters, name: string): (ConnectionOptions | false)[] {
  const mode = modeOf(parameters);
  return TRIES[mode]!.map((usesTls) => usesTls && optionsFor(parameters, mode, name));
}
