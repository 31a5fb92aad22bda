import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { nameOfScope } from '../api/scope.js';
import { type Address, formatAddress } from '../platform/addresses.js';
import { controllersFor } from './controllers.js';
import type { DiegoOptions } from './diego/diego.js';
import { Engine } from './engine/engine.js';
import { assembleFeatures, type FeatureOptions } from './features.js';
import type { Authenticate } from './http/access.js';
import { type HttpListener, openListener } from './http/listener.js';
import type { Route } from './http/route.js';
import { sendJson } from './http/write.js';
import { scopedToCell } from './identity/cell-scope.js';
import { permit } from './identity/permit.js';
import { identityRoutes } from './identity/routes.js';
import { establishTrust, type Trust, type TrustOptions } from './identity/trust.js';
import { metricsRoute } from './metrics/route.js';
import { Timings } from './metrics/timings.js';
import { watchCertificates } from './problems/certificates.js';
import { Servers } from './servers/servers.js';

/** TLS with certificates from the cluster's own CA, or plain HTTP with some other way to know a caller. */
export type Security =
  | { readonly trust: TrustOptions; readonly authenticate?: undefined }
  | { readonly trust?: undefined; readonly authenticate: Authenticate };

export type ServerOptions = FeatureOptions &
  Security & {
    readonly address: Address;
    /** The same at each start, and that of no other server on its store. By default the host's. */
    readonly name?: string;
    /** With it, Diego's own programs can use the server as their BBS and Locket. */
    readonly diego?: DiegoOptions;
    /** Those of other parts in this process. */
    readonly moreMetrics?: () => string[];
  };

export interface Server {
  readonly address: Address;
  /** False on a standby. */
  isServing(): boolean;
  stop(): Promise<void>;
}

function healthRoute(engine: Engine): Route {
  return {
    method: 'GET',
    path: '/healthz',
    roles: 'anyone',
    scope: 'open',
    async handle({ response }) {
      await engine.confirmServing();
      sendJson(response, 200, { status: 'active' });
    },
  };
}

function openPort(
  engine: Engine,
  trust: Trust | undefined,
  options: ServerOptions & { timings: Timings; servers: Servers },
): Promise<HttpListener> {
  const { address, logger, timings } = options;
  const { upgrades, ...features } = assembleFeatures(engine, options);
  const routes = [
    healthRoute(engine),
    metricsRoute(engine, timings, options.moreMetrics),
    ...features.routes.map((route) => scopedToCell(engine, route)),
    ...options.servers.routes,
    ...identityRoutes(engine, logger, trust),
  ].map((route) => timings.ofRoute(route));
  const all = [...routes, ...upgrades.map((link) => ({ ...link, method: 'UPGRADE' }))];
  logger.debug(
    { routes: all.map(({ method, path, roles, scope }) => ({ method, path, roles, scope: nameOfScope(scope) })) },
    'routes',
  );
  const authenticate = trust?.authenticate ?? options.authenticate!;
  return openListener({
    address,
    logger,
    routes,
    upgrades,
    beforeUpgrade: () => engine.awaitRenewal(),
    authenticate,
    permit: (identity, subjects) => permit(engine, identity, subjects),
    certificates: trust?.certificates(),
  });
}

export async function startServer(options: ServerOptions): Promise<Server> {
  const { store, clock, logger } = options;
  const timings = new Timings(clock);
  const diego = options.diego && (await import('./diego/diego.js'));
  const controllers = controllersFor({ ...options, timings }, diego?.diegoControllers(!!options.diego?.auctioneerUrl));
  const engine = new Engine({
    store: timings.ofStore(store),
    clock,
    logger,
    controllers,
    newGuid: randomUUID,
    defer: setImmediate,
  });
  const servers = new Servers({ engine, store, clock, logger });
  watchCertificates(engine, options.trust?.outsideCertificate);
  const stopping = new AbortController();
  const lastWork: (() => Promise<unknown>)[] = [];
  let listener: HttpListener | undefined;

  async function stop(): Promise<void> {
    stopping.abort();
    for (const work of lastWork) await work();
    servers.stepDown();
    await engine.stop();
    await listener?.close();
    await store.close();
  }

  try {
    const trust =
      options.trust &&
      (await establishTrust(options.trust, { engine, store, clock, logger, listener: () => listener! }));
    listener = await openPort(engine, trust, {
      ...options,
      timings,
      servers,
      beforeStop: (work) => lastWork.push(work),
    });
    const url = trust?.urls()[0] ?? `http://${formatAddress(listener.address)}`;
    const name = options.name ?? hostname();
    servers.introduce({ name, url });
    const outsideCertificate = options.trust?.outsideCertificate;
    await diego?.serveDiego(options.diego!, {
      engine,
      listener,
      trust,
      outsideCertificate,
      serverName: name,
      clock,
      logger,
    });
    engine.listen({ interrupted: () => listener?.breakStreams() });
    await engine.start();
    await trust?.maintain(stopping.signal);
    return { address: listener.address, isServing: () => engine.isServing, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
