import { type Address, formatAddress, isLoopbackHost } from '../../platform/addresses.js';
import { systemClock } from '../../platform/clock.js';
import { prepareDataFolder } from '../../platform/files.js';
import { createLogger } from '../../platform/logger.js';
import { KeptSockets } from '../../router/kept-sockets.js';
import { routerMetrics } from '../../router/metrics.js';
import { type Router, startRouter } from '../../router/router.js';
import { UsageError } from '../usage-error.js';
import { nameKeptIn } from './kept-name.js';
import { dataFolderOf, stopRequested } from './lifecycle.js';
import type { MembershipFlags } from './membership-flags.js';
import { joinCluster } from './membership.js';
import { offerMetrics } from './metrics.js';
import { reportToServiceManager } from './service-manager.js';
import { type TrafficFlags, trafficOptionsOf } from './traffic-flags.js';

export interface RouterFlags extends MembershipFlags, TrafficFlags {
  listen: Address;
  tlsListen?: Address;
  internalAddress?: string;
}

function refuseExposure({ listen, tlsListen, internalAddress }: RouterFlags): void {
  const exposed = [listen.host, tlsListen?.host, internalAddress].find((host) => host && !isLoopbackHost(host));
  if (exposed) throw new UsageError(`--insecure drops identities, so it listens on loopback only, not on ${exposed}`);
}

function readyLine({ address, tlsAddress }: Router): string {
  return `ready http://${formatAddress(address)}${tlsAddress ? ` https://${formatAddress(tlsAddress)}` : ''}`;
}

export async function runRouter(flags: RouterFlags): Promise<void> {
  const stop = new AbortController();
  const stopping = stopRequested().then(() => stop.abort());
  if (flags.insecure) refuseExposure(flags);
  const dataFolder = dataFolderOf(flags, 'router');
  prepareDataFolder(dataFolder, 0o700);
  const { listen, tlsListen, membersOnly } = flags;
  const common = { name: nameKeptIn(dataFolder, 'router'), dataFolder, logger: createLogger() };
  const sockets = await KeptSockets.inherit(common.logger);
  let router: Router | undefined;
  try {
    const joining = { ...common, address: flags.internalAddress, flags, signal: stop.signal };
    const { target, address: internalAddress } = await joinCluster({ ...joining, role: 'router' });
    router = await startRouter({
      ...common,
      ...trafficOptionsOf(flags),
      sockets,
      target,
      listen,
      tlsListen,
      internalAddress,
      membersOnly,
      clock: systemClock,
    });
    const { stats } = router;
    await offerMetrics(flags, () => routerMetrics(stats), { ...common, signal: stop.signal });
    let status = 'waiting for a server';
    const report = reportToServiceManager(() => status);
    await Promise.race([router.ready, stopping]);
    status = readyLine(router);
    report();
    if (!stop.signal.aborted) process.stdout.write(`${status}\n`);
    await stopping;
    status = 'finishing its requests';
  } catch (error) {
    if (!stop.signal.aborted) throw error;
  } finally {
    stop.abort();
    await router?.stop();
  }
}
