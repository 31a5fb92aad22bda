import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { signInLink } from '../../api/sign-in.js';
import { readCredentials } from '../../client/credentials.js';
import type { Target } from '../../client/target.js';
import { type Address, formatAddress } from '../../platform/addresses.js';
import { systemClock } from '../../platform/clock.js';
import { causeOf, codeOf, messageOf } from '../../platform/errors.js';
import { prepareDataFolder } from '../../platform/files.js';
import { createLogger, type Logger } from '../../platform/logger.js';
import { routerMetrics } from '../../router/metrics.js';
import { startRouter } from '../../router/router.js';
import { adminByToken, trustEveryone } from '../../server/http/access.js';
import { startServer } from '../../server/server.js';
import type { LoadOptions } from '../apps/load-manifest.js';
import { currentContextName, LOCAL_CONTEXT, useContext } from '../contexts/store.js';
import { note } from '../output/style.js';
import { localCredentialsPath } from '../target.js';
import { UsageError } from '../usage-error.js';
import type { CellFlags } from './cell-flags.js';
import { adminFileIn, DEFAULT_LOST_AFTER_MS, pluginsFrom, requireLoopback, writeAdminFile } from './control-plane.js';
import type { DaemonFlags } from './flags.js';
import { dataFolderOf, limitHeapGrowth, stopRequested } from './lifecycle.js';
import { openStorage } from './storage.js';
import { type TrafficFlags, trafficOptionsOf } from './traffic-flags.js';
import { startWorker, type WorkerParts } from './worker.js';

export interface DevFlags extends DaemonFlags, CellFlags, TrafficFlags {
  listen: Address;
  routerListen?: Address;
  routerTlsListen?: Address;
  apply?: string;
  env?: string;
  pluginDir?: string[];
}

const ROUTER_PORTS = { http: 8080, tls: 8443 };

/** The same at each start, so that clients keep working across one. */
function tokenIn(dataFolder: string): string {
  const path = adminFileIn(dataFolder);
  return (existsSync(path) ? readCredentials(path).token : undefined) ?? randomBytes(24).toString('base64url');
}

/** Lets client commands find this server without flags. */
function announce(dataFolder: string, logger: Logger): void {
  const link = localCredentialsPath();
  try {
    mkdirSync(dirname(link), { recursive: true });
    rmSync(link, { force: true });
    symlinkSync(adminFileIn(dataFolder), link);
  } catch (error) {
    logger.warn(
      { cause: causeOf(error) },
      `cannot write ${link}, so commands need --credentials ${adminFileIn(dataFolder)}`,
    );
  }
}

/** Whoever starts this and then types `skep apply` means this cluster, and must not deploy to a real one. */
function becomeCurrent(): void {
  try {
    const before = currentContextName();
    useContext(LOCAL_CONTEXT);
    if (before !== LOCAL_CONTEXT) note(`commands now go to this cluster. To go back: skep context use ${before}`);
  } catch (error) {
    note(`${messageOf(error)}. For this cluster, give commands --context ${LOCAL_CONTEXT}`);
  }
}

/** The usual ports are popular, so unless the user has chosen one, a free port will do in its place. */
async function startDevRouter(flags: DevFlags, parts: WorkerParts): ReturnType<typeof startRouter> {
  const { routerListen, routerTlsListen } = flags;
  const taken = new Set<number>();
  const usual = (port: number): Address => ({ host: '127.0.0.1', port: taken.has(port) ? 0 : port });
  for (;;) {
    try {
      return await startRouter({
        ...parts,
        ...trafficOptionsOf(flags),
        name: 'dev',
        listen: routerListen ?? usual(ROUTER_PORTS.http),
        tlsListen: routerTlsListen ?? usual(routerListen?.port === 0 ? 0 : ROUTER_PORTS.tls),
        listenFlags: ['--router-listen', '--router-tls-listen'],
        clock: systemClock,
      });
    } catch (error) {
      const { cause } = error as { cause?: { port?: number } };
      if (codeOf(cause) !== 'EADDRINUSE' || taken.has(cause!.port!)) throw error;
      taken.add(cause!.port!);
    }
  }
}

/** A deploy that fails leaves the server running, so that the user can look into it and apply again. */
async function applyAtStart(target: Target, file: string, options: LoadOptions, signal: AbortSignal): Promise<void> {
  try {
    await (await import('../apps/apply.js')).applyFile(target, file, options);
  } catch (error) {
    if (!signal.aborted) process.stderr.write(`skep: ${messageOf(error)}\n`);
  }
}

export async function runDev(flags: DevFlags): Promise<void> {
  limitHeapGrowth();
  const stop = new AbortController();
  const stopping = stopRequested().then(() => stop.abort());
  for (const address of [flags.listen, flags.routerListen, flags.routerTlsListen])
    if (address) requireLoopback(address, 'skep dev is for one machine');
  // Before anything slow or fallible: a script may not wait for the ready line.
  becomeCurrent();
  if (flags.env !== undefined && !flags.apply) throw new UsageError('--env goes only with --apply');
  const reading = { environment: flags.env };
  if (flags.apply) await (await import('../apps/load-manifest.js')).loadManifest(flags.apply, reading);
  const dataFolder = dataFolderOf(flags, 'dev');
  const plugins = pluginsFrom(flags, dataFolder);
  prepareDataFolder(dataFolder, 0o711);
  const logger = createLogger(process.env.SKEP_LOG_LEVEL ?? 'warn');
  const token = flags.insecure ? undefined : tokenIn(dataFolder);
  let moreMetrics = (): string[] => [];
  const undo: (() => Promise<void>)[] = [];

  try {
    const server = await startServer({
      store: await openStorage(dataFolder),
      dataFolder,
      address: flags.listen,
      authenticate: token ? adminByToken(token) : trustEveryone,
      moreMetrics: () => moreMetrics(),
      placement: true,
      signsLocally: true,
      convergence: true,
      lostAfterMs: DEFAULT_LOST_AFTER_MS,
      plugins,
      clock: systemClock,
      logger,
    });
    undo.push(() => server.stop());
    const target: Target = { urls: [`http://${formatAddress(server.address)}`], token };
    writeAdminFile(dataFolder, target);
    announce(dataFolder, logger);

    const cellFlags = { ...flags, id: flags.id ?? 'dev', stack: { host: 'host', ...flags.stack } };
    const cell = await startWorker(
      cellFlags,
      { dataFolder: join(dataFolder, 'cell'), target: () => target, logger },
      dataFolder,
    );
    undo.push(() => cell.stop({ stopWorkloads: stop.signal.aborted }));
    const router = await startDevRouter(flags, {
      dataFolder: join(dataFolder, 'router'),
      target: () => target,
      logger,
    });
    undo.push(() => router.stop());
    moreMetrics = () => [...cell.metrics(), ...routerMetrics(router.stats)];
    await Promise.all([cell.ready, router.ready]);

    process.stdout.write(`ready ${target.urls[0]} (router: http://${formatAddress(router.address)})\n`);
    process.stdout.write(`dashboard: ${signInLink(target.urls[0]!, token)}\n`);
    if (flags.apply) void applyAtStart(target, flags.apply, reading, stop.signal);
    await stopping;
  } finally {
    for (const step of undo.reverse()) await step();
  }
  // An apply that is still waiting would go on waiting for the server to come back.
  process.exit();
}
