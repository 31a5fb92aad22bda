import { mkdirSync } from 'node:fs';
import { createServer, type Server } from 'node:net';
import { ROUTER_FEATURES } from '../api/features.js';
import { MemberList } from '../client/members.js';
import type { Target } from '../client/target.js';
import { type Address, listenOn } from '../platform/addresses.js';
import type { Clock } from '../platform/clock.js';
import { causeOf } from '../platform/errors.js';
import type { Logger } from '../platform/logger.js';
import { defaultLimits, type Limits } from './limits.js';
import { isFromMember } from './members-only.js';
import { PortListeners } from './port-listeners.js';
import type { Entrance, Proxy } from './proxy.js';
import { Reachability } from './reachability.js';
import { Reporter } from './reporter.js';
import { RouterStats } from './stats.js';
import { Follower } from './table/follower.js';

/** How long the first connections wait for the server's table, before the saved one or none has to do. */
const FIRST_TABLE_MS = 2000;

export interface RouterOptions {
  readonly target: () => Target;
  /** The same at each start, and no other router's. */
  readonly name: string;
  /** TCP routes listen on its host too. */
  readonly listen: Address;
  /** The flag that an error about `listen` names. By default `--listen`. */
  readonly listenFlag?: string;
  readonly tlsListen?: Address;
  /** The IP address on which services' private ports listen. By default 127.0.0.1. */
  readonly internalAddress?: string;
  /** Private ports admit only the cluster's machines. */
  readonly membersOnly?: boolean;
  readonly dataFolder: string;
  readonly logger: Logger;
  readonly clock: Clock;
  readonly limits?: Partial<Limits>;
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
  const limits = { ...defaultLimits(), ...options.limits };
  const stats = new RouterStats();
  const [ready, opened] = [signal(), signal()];
  let proxy: Promise<Proxy> | undefined;
  let stopped: Promise<void> | undefined;
  const members = options.membersOnly ? new MemberList(options) : undefined;

  async function loadProxy(): Promise<Proxy> {
    const [{ Proxy }] = await Promise.all([import('./proxy.js'), opened.promise]);
    return new Proxy({ table: () => follower.table, limits, stats, clock, logger });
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
    condition: () => ({ unreachable: reachability.unreachable(), ports: ports.unavailable() }),
  });
  const changed = (): void => reporter.changed();
  const reachability = new Reachability({ clock, connectMs: limits.connectMs, changed });
  const ports = new PortListeners({
    hosts: { tcp: listen.host, internal: internalAddress },
    createListener,
    changed,
    clock,
    logger,
  });
  const follower = new Follower({
    ...options,
    reachability,
    reporter,
    rerouted(table) {
      if (!stopped) ports.follow(table.ports);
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
    members?.close();
    opened.resolve();
    for (const server of [http, tls]) server.close();
    await (await proxy)?.stop();
    ports.follow(new Map());
    await follower.stop();
    reachability.stop();
  }

  try {
    mkdirSync(dataFolder, { recursive: true, mode: 0o700 });
    const address = await listenOn(http, listen, options.listenFlag ?? '--listen');
    const tlsAddress = tlsListen && (await listenOn(tls, tlsListen, '--tls-listen'));
    const ports = { httpPort: address.port, tlsPort: tlsAddress?.port };
    follower.start({ name, internalHost: internalAddress, ...ports, features: ROUTER_FEATURES });
    return { ready: ready.promise, address, tlsAddress, stats, stop: () => (stopped ??= stop()) };
  } catch (error) {
    await stop();
    throw error;
  }
}

function signal(): { promise: Promise<void>; resolve: () => void } {
  let resolve!: () => void;
  const promise = new Promise<void>((settle) => (resolve = settle));
  return { promise, resolve };
}
