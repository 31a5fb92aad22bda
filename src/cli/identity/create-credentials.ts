import { closeSync, mkdirSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type * as z from 'zod';
import { createCredentials, servedHost } from '../../api/identity.js';
import { SERVER_NAME } from '../../api/identity-names.js';
import type { Rights } from '../../api/rights.js';
import { formatCredentials } from '../../client/credentials.js';
import { newKeyPair } from '../../platform/certificates/keys.js';
import { causeOf, codeOf, messageOf } from '../../platform/errors.js';
import { printable, warn } from '../output/style.js';
import type { TargetOptions } from '../target.js';
import { UsageError } from '../usage-error.js';
import { adminClient, urlsToShare } from './admin-client.js';
import { type RightsFlags, rightsFrom } from './rights.js';

export interface CreateOptions extends TargetOptions, RightsFlags {
  role: 'admin' | 'reader' | 'deployer';
  oneLine?: boolean;
  ttl: number;
  out?: string;
  pem?: string;
  serves?: string[];
}

/** In the words of a server that certifies only P-256 keys. */
const REFUSAL_OF_RSA = 'must be a P-256 key in PEM';

type Part = 'json' | 'ca' | 'cert' | 'key';

function filesFor({ out, pem }: CreateOptions): [part: Part, path: string][] {
  const files: [Part, string][] = out ? [['json', out]] : [];
  return pem
    ? [...files, ...(['ca', 'cert', 'key'] as const).map((part): [Part, string] => [part, join(pem, `${part}.pem`)])]
    : files;
}

function creating(path: string, create: () => void): void {
  try {
    create();
  } catch (cause) {
    const why = codeOf(cause) === 'EEXIST' ? 'it exists already' : causeOf(cause);
    throw new Error(`cannot create ${path}: ${why}`, { cause });
  }
}

async function obtain(
  name: string,
  options: CreateOptions,
  rights: Rights | undefined,
): Promise<Record<Part | 'expiresAt', string>> {
  const client = adminClient(options);
  const { role, ttl: lifetimeMs, serves } = options;
  const ask = async (keyType: 'ec' | 'rsa'): Promise<z.infer<typeof createCredentials.output> & { key: string }> => {
    const { publicKey, privateKey: key } = await newKeyPair(keyType);
    return { ...(await client.call(createCredentials, { role, name, lifetimeMs, publicKey, rights, serves })), key };
  };
  // Cloud Controller's HTTP library loads only RSA keys, and Diego's servers offer only RSA cipher suites under TLS 1.2.
  const made = await ask(options.pem ? 'rsa' : 'ec').catch((error: unknown) => {
    if (!messageOf(error).endsWith(REFUSAL_OF_RSA)) throw error;
    if (serves) throw new Error('the server is too old for --serves: upgrade it', { cause: error });
    warn('the server is too old to certify an RSA key, which Cloud Controller needs');
    return ask('ec');
  });
  for (const warning of made.warnings ?? []) warn(printable(warning));
  const { ca, certificate: cert, key, outsideCa = '', expiresAt } = made;
  const tls = { ca, cert, key, servername: SERVER_NAME };
  const json = formatCredentials({ urls: urlsToShare(made.servers, client), tls });
  return { json, ca: ca + outsideCa, cert, key, expiresAt };
}

function checkServedHosts({ serves = [], role, pem }: CreateOptions): void {
  for (const host of serves) {
    if (role !== 'admin' || !pem) throw new UsageError('--serves goes only with --role admin and --pem');
    const fault = servedHost.safeParse(host).error?.issues[0];
    if (fault) throw new UsageError(`--serves ${host}: ${fault.message}`);
  }
}

export async function makeCredentials(name: string, options: CreateOptions): Promise<void> {
  if (!/^[\w.-]{1,255}$/.test(name)) throw new UsageError('a name is made of letters, digits, ".", "_" and "-"');
  const { pem, role } = options;
  const [files, rights] = [filesFor(options), rightsFrom(role, options)];
  if (options.oneLine && files.length > 0) throw new UsageError('--one-line goes with neither --out nor --pem');
  checkServedHosts(options);
  const created: string[] = [];
  try {
    // The files come first, so that a name is not used up for a key that cannot be kept.
    if (pem) creating(pem, () => mkdirSync(pem, { recursive: true, mode: 0o700 }));
    for (const [, path] of files) {
      creating(path, () => closeSync(openSync(path, 'wx', 0o600)));
      created.push(path);
    }
    const made = await obtain(name, options, rights);
    for (const [part, path] of files) creating(path, () => writeFileSync(path, made[part]));
    if (files.length === 0)
      process.stdout.write(options.oneLine ? `${Buffer.from(made.json).toString('base64')}\n` : made.json);
    const where = files.length > 0 ? `, in ${created.join(', ')}` : '';
    process.stderr.write(`Made credentials for the ${role} ${name}, valid until ${made.expiresAt}${where}\n`);
  } catch (error) {
    for (const path of created) rmSync(path, { force: true });
    throw error;
  }
}
