import { X509Certificate } from 'node:crypto';
import type { Certified } from '../../platform/certificates/keys.js';
import { formatAddress } from '../../platform/addresses.js';
import { systemClock } from '../../platform/clock.js';
import { prepareDataFolder } from '../../platform/files.js';
import { createLogger } from '../../platform/logger.js';
import type { DiegoOptions } from '../../server/diego/diego.js';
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

const CLIENT_AUTH = '1.3.6.1.5.5.7.3.2';
const ANY_USAGE = '2.5.29.37.0';

export interface ServerFlags extends DaemonFlags, StorageFlags, TrustFlags {
  lostAfter?: number;
  pluginDir?: string[];
  auctioneerUrl?: string;
  placement: boolean;
  convergence: boolean;
}

function securityFrom(flags: ServerFlags, dataFolder: string): Security {
  if (!flags.insecure) return { trust: trustFrom(flags, dataFolder) };
  if (flags.caFile || flags.certFile || flags.keyFile || flags.advertise) {
    throw new UsageError('--insecure drops TLS, so it goes with neither certificate files nor --advertise');
  }
  for (const address of [flags.listen, flags.locketListen, flags.bbsListen])
    if (address) requireLoopback(address, '--insecure drops TLS and identities');
  return { authenticate: trustEveryone };
}

function diegoFrom({
  listen,
  locketListen: locket,
  bbsListen: bbs,
  auctioneerUrl,
}: ServerFlags): DiegoOptions | undefined {
  if (!locket) {
    if (!bbs && !auctioneerUrl) return undefined;
    throw new UsageError(
      `${bbs ? '--bbs-listen' : '--auctioneer-url'} needs --locket-listen, where Diego's programs register`,
    );
  }
  const ports = [listen, locket, bbs].flatMap((address) => address?.port || []);
  if (new Set(ports).size < ports.length)
    throw new UsageError('--listen, --locket-listen and --bbs-listen each need a port of their own');
  return { locket, bbs, auctioneerUrl };
}

/** Otherwise every call to the auctioneer and the reps would fail in its handshake, which names no cause. */
function requireClientUse({ cert }: Certified, file: string): void {
  const usages = new X509Certificate(cert).keyUsage as string[] | undefined;
  if (!usages || usages.includes(CLIENT_AUTH) || usages.includes(ANY_USAGE)) return;
  throw new Error(
    `${file} lacks the extended key usage clientAuth, which skep needs to call the auctioneer and the reps`,
  );
}

export async function runServer(flags: ServerFlags): Promise<void> {
  const stopping = stopRequested();
  const dataFolder = dataFolderOf(flags, 'server');
  const plugins = pluginsFrom(flags, dataFolder);
  const security = securityFrom(flags, dataFolder);
  const diego = diegoFrom(flags);
  const { trust } = security;
  if (flags.auctioneerUrl && trust?.outsideCertificate) requireClientUse(trust.outsideCertificate, flags.certFile!);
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
    diego,
    clock: systemClock,
    logger: createLogger(),
  });
  limitHeapGrowth();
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
