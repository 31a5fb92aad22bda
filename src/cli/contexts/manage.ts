import { existsSync } from 'node:fs';
import type { Target } from '../../client/target.js';
import { messageOf } from '../../platform/errors.js';
import { isLoopbackUrl } from '../identity/admin-client.js';
import { confirm } from '../output/confirm.js';
import { note, print, printable, printJson } from '../output/style.js';
import { formatTable } from '../output/table.js';
import { resolveTarget } from '../target.js';
import { UsageError } from '../usage-error.js';
import { expiryTimeOf } from './expiry.js';
import {
  checkContextName,
  contextFile,
  contextNames,
  currentContextName,
  LOCAL_CONTEXT,
  readContext,
  removeContext,
  requireContext,
  useContext,
  writeContext,
} from './store.js';

export interface AddOptions {
  server?: string;
  credentials?: string;
  use?: boolean;
  yes?: boolean;
}

interface Listed {
  name: string;
  current: boolean;
  servers: readonly string[];
  expiresAt?: string;
  /** Why it cannot be used. */
  error?: string;
}

const targetOf = (name: string): Target => (name === LOCAL_CONTEXT ? resolveTarget({}) : readContext(name).target);

function warnOfVariable(): void {
  const variable = ['SKEP_CONTEXT', 'SKEP_SERVER', 'SKEP_CREDENTIALS', 'SKEP_DATA_DIR'].find(
    (name) => process.env[name],
  );
  if (variable) note(`${variable} is set, so commands in this shell ignore the current context`);
}

function describe(name: string, current: boolean): Listed {
  try {
    const target = targetOf(name);
    return { name, current, servers: target.urls, expiresAt: expiryTimeOf(target) };
  } catch (error) {
    return { name, current, servers: [], error: messageOf(error) };
  }
}

export function list({ json }: { json?: boolean }): void {
  const current = currentContextName();
  const contexts = [LOCAL_CONTEXT, ...contextNames()].map((name) => describe(name, name === current));
  if (json) return printJson(contexts);
  const rows = contexts.map(({ name, current, servers, expiresAt = '', error }) => [
    current ? '*' : '',
    name,
    printable(error ?? servers.join(',')),
    expiresAt,
  ]);
  process.stdout.write(formatTable(['CURRENT', 'NAME', 'SERVERS', 'EXPIRES'], rows));
  warnOfVariable();
}

export function use(name: string): void {
  const { urls } = targetOf(name);
  useContext(name);
  print(`Commands now go to ${name} (${printable(urls.join(', '))}).`);
  warnOfVariable();
}

function usableTarget({ server, credentials }: AddOptions): { target: Target; expiresAt?: string } {
  if (!server && !credentials) throw new UsageError('give --credentials FILE, or --server URL if it needs none');
  const target = resolveTarget({ server, credentials });
  if (target.urls.length === 0) throw new UsageError(`${credentials} names no server: give --server URL too`);
  try {
    return { target, expiresAt: expiryTimeOf(target) };
  } catch (cause) {
    throw new Error(`the certificate in ${credentials} is damaged`, { cause });
  }
}

export async function add(name: string, options: AddOptions): Promise<void> {
  checkContextName(name);
  const { target, expiresAt } = usableTarget(options);
  const earlier = existsSync(contextFile(name)) ? readContext(name) : undefined;
  const isSameCluster = earlier?.target.tls?.ca !== undefined && earlier.target.tls.ca === target.tls?.ca;
  // Pointing a name at another cluster needs --yes even in a script, since other scripts rely on that name.
  if (earlier && !isSameCluster && !options.yes) {
    throw new Error(`the context ${name} is another cluster's: take another name, or give --yes to replace it`);
  }
  if (earlier) await confirm(`Replace the credentials of the context ${name}?`, options);
  writeContext({ ...(isSameCluster ? earlier : { machines: [] }), name, target });
  print(`Saved the context ${name}${expiresAt ? `, whose credentials last until ${expiresAt}` : ''}.`);
  if (!options.server && target.urls.every(isLoopbackUrl)) {
    note('its server is on loopback. If that is another machine, add the context again with --server URL');
  }
  if (options.use) use(name);
  else if (currentContextName() !== name)
    print(`Give commands --context ${name}, or run \`skep context use ${name}\`.`);
}

export async function remove(name: string, options: { yes?: boolean }): Promise<void> {
  if (name === LOCAL_CONTEXT) throw new UsageError(`the context ${name} means this machine, and is always there`);
  requireContext(name);
  const wasCurrent = currentContextName() === name;
  await confirm(`Forget the context ${name} and its credentials? The cluster stays as it is.`, options);
  removeContext(name);
  print(`Removed the context ${name}.${wasCurrent ? ` Commands now go to ${LOCAL_CONTEXT}.` : ''}`);
}
