import { mkdirSync } from 'node:fs';
import { BlockList, createServer, type Server } from 'node:net';
import { ROUTER_FEATURES } from '../api/features.js';
import { MemberList } from '../client/members.js';
import type { Target } from '../client/target.js';
import { type Address, listenOn } from '../platform/addresses.js';
import type { Clock } from '../platform/clock.js';
import { causeOf } from '../platform/errors.js';
import type { Logger } from '../platform/logger.js';
import { AccessLog } from './access-log.js';
import type { KeptSockets } from './kept-sockets.js';
import { defaultLimits, type Limits } from './limits.js';
import { LogFile } from './log-file.js';
import { isFromMember } from './members-only.js';
import { PortListeners } from './port-listeners.js';
import type { Entrance, Proxy } from './proxy.js';
import { Reachability } from './reachability.js';
import { Reporter } from './reporter.js';
import { RouterStats } from './stats.js';
import { Follower } from './table/follower.js';

/** How long the first connections wait for the server's table, before the saved one or none has to do. */
const FIRST_TABLE_MS = 2000;

/** Under systemd nobody waits for a stop, since the ports stay open. So a long download can be let finish. */
const FINISH_UNDER_SYSTEMD_MS = 60_000;

export interface TrafficOptions {
  /** Addresses, or blocks of them. */
  readonly trustedProxies?: readonly string[];
  /** A path, or `-` for stdout. */
  readonly accessLog?: string;
  readonly limits?: Partial<Limits>;
}

export interface RouterOptions extends TrafficOptions {
  readonly target: () => Target;
  /** The same at each start, and no other router's. */
  readonly name: string;
  /** TCP routes listen on its host too. */
  readonly listen: Address;
  /** The flags that errors about `listen` and `tlsListen` name. By default those of `skep router`. */
  readonly listenFlags?: readonly [string, string];
  readonly tlsListen?: Address;
  /** The IP address on which services' private ports listen. By default 127.0.0.1. */
  readonly internalAddress?: string;
  /** Private ports admit only the cluster's machines. */
  readonly membersOnly?: boolean;
  readonly dataFolder: string;
  readonly logger: Logger;
  readonly clock: Clock;
  readonly sockets?: KeptSockets;
}

export interface Router {
  /** Resolves once it has a table: the server's, which then knows this router, or failing that the saved one. */
  readonly ready: Promise<void>;
  readonly address: Address;
  readonly tlsAddress: Address | undefined;
  readonly stats: RouterStats;
  stop(): Promise<void>;
}

/** Resolves once it listens, with or without a server. */
export async function startRouter(options: RouterOptions): Promise<Router> {
  const { name, listen, tlsListen, internalAddress = '127.0.0.1', dataFolder, clock, logger } = options;
  const { sockets, listenFlags = ['--listen', '--tls-listen'] } = options;
  const limits = { ...defaultLimits(), finishMs: sockets?.canKeep ? FINISH_UNDER_SYSTEMD_MS : 0, ...options.limits };
  const stats = new RouterStats();
  const trustedProxies = options.trustedProxies && blockListOf(options.trustedProxies);
  const dropped = (): void => void stats.droppedLogLines++;
  const logFile = options.accessLog ? new LogFile(options.accessLog, { clock, logger, dropped }) : undefined;
  const accessLog = logFile && new AccessLog(logFile.append, { clock, trustedProxies });
  let tlsAddress: Address | undefined;
  let isListening = true;
  const [ready, opened] = [signal(), signal()];
  let proxy: Promise<Proxy> | undefined;
  let stopped: Promise<void> | undefined;
  const members = options.membersOnly ? new MemberList(options) : undefined;

  async function loadProxy(): Promise<Proxy> {
    const [{ Proxy }] = await Promise.all([import('./proxy.js'), opened.promise]);
    const own = { limits, trustedProxies, accessLog, tlsPort: tlsAddress?.port };
    return new Proxy({ table: () => follower.table, ...own, stats, clock, logger });
  }

  function createListener(entrance: Entrance): Server {
    const server = createServer({ noDelay: true, allowHalfOpen: true, pauseOnConnect: true }, (socket) => {
      socket.on('error', () => {});
      const isPrivate = typeof entrance === 'object' && entrance.kind === 'internal';
      if (isPrivate && members && !isFromMember(socket, members)) return void socket.resetAndDestroy();
      (proxy ??= loadProxy())
        .then((loaded) => loaded.accept(socket, entrance))
        .catch((error: unknown) => {
          logger.error({ cause: causeOf(error) }, 'cannot take a connection');
          socket.destroy();
        });
    });
    server.on(
      'error',
      (error) => server.listening && logger.warn({ cause: causeOf(error) }, 'cannot accept a connection'),
    );
    // The proxy keeps to the limit. This bounds those that wait for it.
    server.maxConnections = limits.connections * 2;
    return server;
  }

  const reporter: Reporter = new Reporter({
    clock,
    stats,
    condition: () => ({ unreachable: reachability.unreachable(), ports: ports.unavailable() }),
  });
  await reporter.lookAtPorts();
  const changed = (): void => reporter.changed();
  const reachability = new Reachability({ clock, connectMs: limits.connectMs, changed });
  const ports = new PortListeners({
    hosts: { tcp: listen.host, internal: internalAddress },
    createListener,
    sockets,
    changed,
    clock,
    logger,
  });
  const follower = new Follower({
    ...options,
    reachability,
    reporter,
    fenced: (ids) => void proxy?.then((loaded) => loaded.closeTunnelsTo(ids)),
    rerouted(table) {
      if (isListening) ports.follow(table.ports);
      if (isListening) sockets?.closeUnused();
      opened.resolve();
      ready.resolve();
    },
  });

  const [http, tls] = [createListener('http'), createListener('tls')];
  const cancelWait = clock.after(FIRST_TABLE_MS, () => {
    follower.fallBackOnFile();
    opened.resolve();
  });

  async function stop(): Promise<void> {
    cancelWait();
    opened.resolve();
    await (await proxy)?.windDown();
    isListening = false;
    await sockets?.keep([http, tls, ...ports.servers()]);
    for (const server of [http, tls]) server.close();
    sockets?.closeUnused();
    // Without a next router to wait for, a request in flight may still need a private address.
    if (sockets?.canKeep) ports.follow(new Map());
    await (await proxy)?.stop();
    ports.follow(new Map());
    members?.close();
    await Promise.all([follower.stop(), logFile?.close()]);
    reachability.stop();
  }

  try {
    mkdirSync(dataFolder, { recursive: true, mode: 0o700 });
    const address = await listenOn(http, listen, listenFlags[0], sockets?.take(listen));
    tlsAddress = tlsListen && (await listenOn(tls, tlsListen, listenFlags[1], sockets?.take(tlsListen)));
    const ports = { httpPort: address.port, tlsPort: tlsAddress?.port };
    follower.start({ name, internalHost: internalAddress, ...ports, features: [...ROUTER_FEATURES] });
    return { ready: ready.promise, address, tlsAddress, stats, stop: () => (stopped ??= stop()) };
  } catch (error) {
    await stop();
    throw error;
  }
}

function blockListOf(blocks: readonly string[]): BlockList {
  const list = new BlockList();
  for (const [address = '', bits] of blocks.map((block) => block.split('/'))) {
    if (address.includes(':')) list.addSubnet(address, Number(bits ?? 128), 'ipv6');
    else list.addSubnet(address, Number(bits ?? 32));
  }
  return list;
}

function signal(): { promise: Promise<void>; resolve: () => void } {
  let resolve!: () => void;
  const promise = new Promise<void>((settle) => (resolve = settle));
  return { promise, resolve };
}
