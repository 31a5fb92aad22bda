import { formatAddress } from '../../platform/addresses.js';
import { systemClock } from '../../platform/clock.js';
import { prepareDataFolder } from '../../platform/files.js';
import { createLogger } from '../../platform/logger.js';
import { trustEveryone } from '../../server/http/access.js';
import { type Security, startServer } from '../../server/server.js';
import { UsageError } from '../usage-error.js';
import { DEFAULT_LOST_AFTER_MS, pluginsFrom, requireLoopback, writeAdminFile } from './control-plane.js';
import type { DaemonFlags } from './flags.js';
import { nameKeptIn } from './kept-name.js';
import { dataFolderOf, limitHeapGrowth, stopRequested } from './lifecycle.js';
import { trustFrom, type TrustFlags } from './server-trust.js';
import { reportToServiceManager } from './service-manager.js';
import type { StorageFlags } from './storage-flags.js';
import { openStorage } from './storage.js';

export interface ServerFlags extends DaemonFlags, StorageFlags, TrustFlags {
  lostAfter?: number;
  pluginDir?: string[];
  placement: boolean;
  convergence: boolean;
}

function securityFrom(flags: ServerFlags, dataFolder: string): Security {
  if (!flags.insecure) return { trust: trustFrom(flags, dataFolder) };
  if (flags.caFile || flags.certFile || flags.keyFile || flags.advertise) {
    throw new UsageError('--insecure drops TLS, so it goes with neither certificate files nor --advertise');
  }
  requireLoopback(flags.listen, '--insecure drops TLS and identities');
  return { authenticate: trustEveryone };
}

export async function runServer(flags: ServerFlags): Promise<void> {
  limitHeapGrowth();
  const stopping = stopRequested();
  const dataFolder = dataFolderOf(flags, 'server');
  const plugins = pluginsFrom(flags, dataFolder);
  const security = securityFrom(flags, dataFolder);
  const { trust } = security;
  prepareDataFolder(dataFolder, 0o700);
  const server = await startServer({
    store: await openStorage(dataFolder, flags),
    dataFolder,
    name: nameKeptIn(dataFolder, 'server'),
    address: flags.listen,
    ...security,
    callbackTls: { ca: trust?.outsideCa, ...trust?.outsideCertificate },
    placement: flags.placement,
    convergence: flags.convergence,
    lostAfterMs: flags.lostAfter ?? DEFAULT_LOST_AFTER_MS,
    plugins,
    clock: systemClock,
    logger: createLogger(),
  });
  try {
    const url = `${trust ? 'https' : 'http'}://${formatAddress(server.address)}`;
    if (!trust) writeAdminFile(dataFolder, { urls: [url] });
    const status = (): string => `ready ${url}${server.isServing() ? '' : ' (standby)'}`;
    process.stdout.write(`${status()}\n`);
    reportToServiceManager(status);
    await stopping;
  } finally {
    await server.stop();
  }
}
