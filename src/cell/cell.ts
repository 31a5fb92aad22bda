import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { SecureContext } from 'node:tls';
import { CELL_FEATURES } from '../api/features.js';
import type { CellDescription } from '../api/link.js';
import type { Target } from '../client/target.js';
import type { Clock } from '../platform/clock.js';
import type { Logger } from '../platform/logger.js';
import { findBuildah } from './builds/buildah.js';
import { Builds } from './builds/builds.js';
import { Condition } from './condition.js';
import { Containers } from './container/containers.js';
import type { Running } from './container/running.js';
import { type DataFolder, openDataFolder } from './data-folder.js';
import { type InstanceAuthority, InstanceIdentities } from './identity/instance-identities.js';
import { LogStore } from './logs/log-store.js';
import { SystemJournal } from './logs/system-journal.js';
import { Lookout } from './lookout.js';
import { diskCapacityMb, memoryCapacityMb } from './machine.js';
import { markIn } from './mark.js';
import { cellMetrics } from './metrics.js';
import { awaitCalls } from './network/calls.js';
import { PrivateNetwork } from './network/private-network.js';
import { Reconciler } from './reconciler.js';
import { HostPorts } from './runtime/host-ports.js';
import { lazyOciRuntime } from './runtime/oci/lazy-runtime.js';
import type { ContainerSettings } from './runtime/oci/options.js';
import { findTools, type Tools } from './runtime/oci/tools.js';
import { PortGuard, removePortGuard } from './runtime/port-guard.js';
import { openProcessRuntime } from './runtime/process/process-runtime.js';
import type { Runtime } from './runtime/runtime.js';
import { linkToServer } from './server-link.js';
import { streamServer } from './streams.js';
import { Transfers } from './transfer/transfers.js';
import { assembleVolumes } from './volumes/assemble.js';
import { Backups } from './volumes/backup/backups.js';
import { VolumeFolders } from './volumes/folders.js';
import { Volumes } from './volumes/volumes.js';
import { closableClock, within } from './waiting.js';

const DEFAULT_CONTAINERS = 250;
/** How long a shutdown waits for a server, through which to take instances out of routing. */
const SERVER_WAIT_MS = 10_000;

export interface CellOptions extends ContainerSettings {
  dataFolder: string;
  target: () => Target;
  /** By default the one kept in the data folder, else the host name. */
  id?: string;
  zone?: string;
  address?: string;
  labels: Record<string, string>;
  tags: string[];
  memoryMb?: number;
  diskMb?: number;
  containers?: number;
  /** From a name to `host` or a folder. */
  stacks: Record<string, string>;
  /** Who work runs as unless it names a user. By default the cell's own. */
  runAs?: string;
  /** The name of a systemd scope for the workloads, which the cell makes if need be. */
  systemdScope?: string;
  /** Its host ports admit only the cluster's machines. */
  membersOnly?: boolean;
  /** It hands the lines of workloads to systemd's journal too. */
  journal?: boolean;
  journalSocket?: string;
  /** What the downloads and uploads of raw work present and trust. */
  transferTls?: SecureContext;
  /** With it, raw work gets identity certificates. */
  instanceAuthority?: InstanceAuthority;
  logger: Logger;
  clock: Clock;
}

export interface Cell {
  readonly id: string;
  /** Resolves at the first welcome, and rejects on a final refusal. */
  readonly ready: Promise<void>;
  /** In Prometheus's text format. */
  metrics(): string[];
  isLinked(): boolean;
  /** `in turn` stops workloads in dependency order, for a machine that shuts down while its cluster goes on. */
  stop(how: { stopWorkloads: boolean | 'in turn' }): Promise<void>;
}

/** Adopts what earlier runs left in the data folder, and keeps dialling the server. */
export async function startCell(options: CellOptions): Promise<Cell> {
  checkOptions(options);
  const folder = openDataFolder(options.dataFolder, options.id);
  const closers: (() => unknown)[] = [() => folder.unlock()];
  const close = async (): Promise<void> => {
    for (const closer of closers.splice(0).reverse()) await closer();
  };

  try {
    const { logger, target } = options;
    const tools = findTools(options);
    const cell = describe(options, folder, tools);
    const buildah = findBuildah(options.buildah);
    if (options.buildah && !buildah) throw new Error(`--buildah takes a program, and ${options.buildah} is none.`);
    if (!buildah) cell.features = cell.features!.filter((feature) => feature !== 'buildah');
    const clock = closableClock(options.clock);
    const ports: HostPorts = new HostPorts(cell.address, () => guard?.update());
    closers.push(clock.close, () => ports.close());
    const guarded = { ...options, dataFolder: folder.path, folderId: folder.folderId, ports: () => ports.held() };
    const guard = options.membersOnly ? new PortGuard(guarded) : undefined;
    let workloadsRun = true;
    if (guard) closers.push(() => guard.close({ workloadsRun }));
    else await removePortGuard(folder.path, folder.folderId);
    const shared = { ...options, dataFolder: folder, address: cell.address, ports, clock };
    const folders = folderStacks(options);
    if (cell.noContainers) {
      logger[Object.keys(folders).length > 0 ? 'warn' : 'info'](
        {},
        `this cell runs no containers: ${cell.noContainers}`,
      );
    }
    const refresh = async (): Promise<void> =>
      void (await Promise.all(runtimes.map(async (one) => one.refreshNetwork?.())));
    const network = typeof tools === 'string' ? undefined : new PrivateNetwork({ ...shared, ip: tools.ip, refresh });
    cell.network = network?.description;
    const runtimes: Runtime[] = [
      await openProcessRuntime({ ...shared, stacks: cell.stacks.filter(({ host }) => host).map(({ name }) => name) }),
      lazyOciRuntime({
        ...shared,
        tools,
        view: network?.view,
        stacks: folders,
        trustedCerts: options.trustedCerts && resolve(options.trustedCerts),
      }),
    ];
    const logs = new LogStore(folder.privateFolder('logs'), { clock, logger });
    const systemJournal = options.journal
      ? new SystemJournal({ socket: options.journalSocket, cellId: cell.id, clock, logger })
      : undefined;
    closers.push(() => systemJournal?.close());
    const transfers = new Transfers({ folder: folder.privateFolder('cache'), target, clock, tls: options.transferTls });
    const builds = new Builds({ ...shared, buildah, runtimes, transfers });
    const records = folder.privateFolder('containers');
    const volumeFolders = new VolumeFolders(join(folder.path, 'volumes'), clock);
    const volumes = new Volumes(volumeFolders);
    const running = new Map<string, Running>();
    const condition = new Condition({ folder: folder.path, clock, logger, makeRoom: () => transfers.makeRoom() });
    await condition.watchPorts();
    const containers = new Containers(records, {
      condition,
      runtimes,
      logs,
      systemJournal,
      identities: options.instanceAuthority && new InstanceIdentities(options.instanceAuthority, clock, logger),
      transfers,
      volumes,
      builds,
      running,
      clock,
      logger,
    });
    closers.push(
      () => containers.close(),
      () => network?.close({ workloadsRun }),
    );

    const backups = new Backups({
      folder: folder.privateFolder('backups'),
      folders: volumeFolders,
      volumes,
      running,
      clock,
    });
    const volumeService = assembleVolumes({ folders: volumeFolders, volumes, clock, logger }, backups);
    const { agent } = volumeService;
    closers.push(() => agent.close());

    const create = containers.create.bind(containers);
    const mark = markIn(folder.path, logger);
    const { stopRanks } = containers;
    const reconciler = new Reconciler({
      cell,
      clock,
      adopted: containers.adopt(),
      create,
      mark,
      stopRanks,
      condition,
      volumes: agent,
    });
    const serve = streamServer(logs, running, runtimes, builds, clock, volumeService, backups);
    const drained = async (id: string, limitMs: number): Promise<void> => {
      const sandbox = running.get(id)?.sandbox;
      if (sandbox) await awaitCalls(sandbox, limitMs, clock);
    };
    network?.start();
    const lookout = new Lookout({ folder: folder.path, cellId: cell.id, logger, clock: options.clock });
    const link = linkToServer({ reconciler, network, lookout, drained, serve, target, logger, clock: options.clock });
    closers.push(link.close, () => lookout.close());

    let stopped: Promise<void> | undefined;
    const stop = async (stopWorkloads: boolean | 'in turn'): Promise<void> => {
      reconciler.leave();
      if (stopWorkloads === 'in turn' && reconciler.snapshot().reports.length > 0) {
        await within(clock, SERVER_WAIT_MS, Promise.allSettled([link.ready]));
        await reconciler.stopInTurn();
      }
      if (stopWorkloads) await reconciler.stopEverything();
      workloadsRun = !stopWorkloads;
      await close();
    };
    const metrics = (): string[] => cellMetrics(cell, reconciler, condition.current);
    const isLinked = (): boolean => reconciler.snapshot().linked;
    return {
      id: cell.id,
      ready: link.ready,
      metrics,
      isLinked,
      stop: ({ stopWorkloads }) => (stopped ??= stop(stopWorkloads)),
    };
  } catch (error) {
    await close();
    throw error;
  }
}

function folderStacks({ stacks }: CellOptions): Record<string, string> {
  return Object.fromEntries(
    Object.entries(stacks).flatMap(([name, kind]) => (kind === 'host' ? [] : [[name, resolve(kind)]])),
  );
}

function checkOptions({ stacks, id, trustedCerts }: CellOptions): void {
  if (process.platform !== 'linux') throw new Error('a cell runs only on Linux.');
  if (id !== undefined && (id === '' || id.length > 255)) throw new Error("a cell's id has 1 to 255 characters.");
  const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
  for (const [name, kind] of Object.entries(stacks)) {
    if (kind !== 'host' && !isFolder(kind))
      throw new Error(`the stack ${name} must be host or a folder, and "${kind}" is neither.`);
  }
  if (trustedCerts && !isFolder(trustedCerts))
    throw new Error(`--trusted-certs takes a folder, and ${trustedCerts} is none.`);
}

function describe(options: CellOptions, { id, folderId, path }: DataFolder, tools: Tools | string): CellDescription {
  const noContainers = typeof tools === 'string' ? tools : undefined;
  const stacks = Object.entries(options.stacks).map(([name, kind]) => ({ name, host: kind === 'host' }));
  return {
    id,
    folderId,
    zone: options.zone ?? '',
    address: options.address ?? '127.0.0.1',
    capacity: {
      memoryMb: options.memoryMb ?? memoryCapacityMb(),
      diskMb: options.diskMb ?? diskCapacityMb(path),
      containers: options.containers ?? DEFAULT_CONTAINERS,
    },
    stacks: stacks.filter(({ host }) => host || !noContainers),
    schemes: noContainers ? [] : ['docker'],
    noContainers,
    tags: options.tags,
    labels: options.labels,
    features: CELL_FEATURES,
  };
}
