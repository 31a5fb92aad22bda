import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { type Address, formatAddress } from '../../platform/addresses.js';
import { systemClock } from '../../platform/clock.js';
import { causeOf } from '../../platform/errors.js';
import { prepareDataFolder } from '../../platform/files.js';
import { createLogger } from '../../platform/logger.js';
import { adminByCertificate, trustEveryone } from '../../server/http/access.js';
import { type ServerOptions, startServer } from '../../server/server.js';
import { UsageError } from '../usage-error.js';
import { DEFAULT_LOST_AFTER_MS, requireLoopback, writeAdminFile } from './control-plane.js';
import type { DaemonFlags } from './flags.js';
import { dataFolderOf, stopRequested } from './lifecycle.js';
import type { StorageFlags } from './storage-flags.js';
import { openStorage } from './storage.js';

export interface ServerFlags extends DaemonFlags, StorageFlags {
  listen: Address;
  caFile?: string;
  certFile?: string;
  keyFile?: string;
  lostAfter?: number;
  placement: boolean;
  convergence: boolean;
}

function readPem(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (cause) {
    throw new Error(`cannot read ${path}: ${causeOf(cause)}`, { cause });
  }
}

function tlsFrom({ insecure, listen, caFile, certFile, keyFile }: ServerFlags): ServerOptions['tls'] {
  if (insecure) {
    if (caFile || certFile || keyFile)
      throw new UsageError('--insecure drops TLS, so it does not go with certificate files');
    return void requireLoopback(listen, '--insecure drops TLS and identities');
  }
  if (!caFile || !certFile || !keyFile)
    throw new UsageError('give --ca-file, --cert-file and --key-file, or --insecure');
  const tls = { ca: readPem(caFile), cert: readPem(certFile), key: readPem(keyFile) };
  if (!tls.ca.includes('BEGIN CERTIFICATE')) throw new Error(`${caFile} holds no certificate in PEM`);
  try {
    createSecureContext(tls);
  } catch (cause) {
    throw new Error(`${certFile} and ${keyFile} are not a certificate and its key in PEM: ${causeOf(cause)}`, {
      cause,
    });
  }
  return tls;
}

export async function runServer(flags: ServerFlags): Promise<void> {
  const stopping = stopRequested();
  const tls = tlsFrom(flags);
  const dataFolder = dataFolderOf(flags, 'server');
  prepareDataFolder(dataFolder, 0o700);
  const server = await startServer({
    store: await openStorage(dataFolder, flags),
    address: flags.listen,
    tls,
    callbackTls: tls,
    authenticate: tls ? adminByCertificate : trustEveryone,
    placement: flags.placement,
    convergence: flags.convergence,
    lostAfterMs: flags.lostAfter ?? DEFAULT_LOST_AFTER_MS,
    clock: systemClock,
    logger: createLogger(),
  });
  try {
    const url = `${tls ? 'https' : 'http'}://${formatAddress(server.address)}`;
    if (!tls) writeAdminFile(dataFolder, { urls: [url] });
    process.stdout.write(`ready ${url}\n`);
    await stopping;
  } finally {
    await server.stop();
  }
}
