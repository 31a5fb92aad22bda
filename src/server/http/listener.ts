import http, { type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { Subject } from '../../api/scope.js';
import { type Address, listenOn } from '../../platform/addresses.js';
import type { Logger } from '../../platform/logger.js';
import { UnavailableError } from '../engine/commit-loop.js';
import { type Authenticate, authorize, refuseForeignPages } from './access.js';
import { HttpError } from './http-error.js';
import { RouteTable } from './route-table.js';
import type { Call, Identity, Route, UpgradeRoute } from './route.js';
import { serveSimpleRequests } from './simple/connections.js';
import type { PortCertificates } from './tls-port.js';
import { requestsUpgradingIf } from './upgrade-offers.js';
import { sendJson } from './write.js';

/** Longer than clients keep an idle connection, so that it is they who close it and no request meets a closing one. */
const IDLE_CONNECTION_MS = 120_000;
const LAST_REPLIES_MS = 1000;

export interface ListenerOptions {
  readonly address: Address;
  /** Without them the port speaks plain HTTP. */
  readonly certificates?: PortCertificates;
  readonly authenticate: Authenticate;
  /** Throws unless the caller may use all of them. */
  permit(identity: Identity, subjects: readonly Subject[]): Promise<void>;
  readonly routes: readonly Route[];
  readonly upgrades: readonly UpgradeRoute[];
  /** Awaited first, since an upgrade itself cannot wait. */
  readonly beforeUpgrade?: () => Promise<void>;
  readonly logger: Logger;
}

export interface HttpListener {
  readonly address: Address;
  /** Breaks the responses of skep's own routes that are under way, since what they follow can no longer be trusted. */
  breakStreams(): void;
  useCertificates(certificates: PortCertificates): void;
  /** Serves a connection that came to another address. */
  readonly accept: (socket: Socket) => void;
  close(): Promise<void>;
}

const pathOf = ({ url = '' }: IncomingMessage): string => (url.includes('?') ? url.slice(0, url.indexOf('?')) : url);

function refusalFor(error: unknown, logger: Logger): HttpError {
  if (error instanceof HttpError) return error;
  // 503 tells a client that nothing was done, so that it may try another server.
  if (error instanceof UnavailableError)
    return new HttpError(error.maybeDone ? 500 : 503, 'Unavailable', error.message);
  logger.error({ cause: error instanceof Error ? error.stack : error }, 'a request failed');
  return new HttpError(500, 'UnknownError', 'the request failed in the server, whose log has the cause');
}

function refuseUpgrade(socket: Duplex, { status, type, message }: HttpError): void {
  const body = JSON.stringify({ error: { type, message } });
  const head = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    'Connection: close',
    'Content-Type: application/json',
    `Content-Length: ${Buffer.byteLength(body)}`,
  ];
  socket.end(`${head.join('\r\n')}\r\n\r\n${body}`, () => socket.destroy());
}

/** The server's one port: finds a request's route, checks who sent it, and turns what a route throws into a response. */
export async function openListener(options: ListenerOptions): Promise<HttpListener> {
  const { authenticate, logger } = options;
  const table = new RouteTable(options.routes);
  const upgrades = new Map(options.upgrades.map((route) => [route.path, route]));
  const apiResponses = new Set<ServerResponse>();

  async function dispatch(request: IncomingMessage, response: ServerResponse): Promise<void> {
    refuseForeignPages(request);
    const path = pathOf(request);
    const match = table.find(path);
    if (!match) throw new HttpError(404, 'RouterError', 'no such route');
    const route = match.routes.find(({ method }) => method === request.method);
    // The root only leads browsers to the dashboard. To all others it is unknown, as it is in Diego's BBS.
    if (!route && path === '/') throw new HttpError(404, 'RouterError', 'no such route');
    if (!route) {
      response.setHeader('Allow', match.routes.map(({ method }) => method).join(', '));
      throw new HttpError(405, 'RouterError', `this route does not take ${request.method}`);
    }
    const identity = authorize(request, route, authenticate);
    if (path.startsWith('/api/')) apiResponses.add(response.once('close', () => apiResponses.delete(response)));
    const permit: Call['permit'] = (subjects) => options.permit(identity, subjects);
    try {
      await route.handle({ request, response, identity, params: match.params, permit });
    } catch (error) {
      throw error instanceof HttpError ? new HttpError(error.status, error.type, error.messageFor(identity)) : error;
    }
  }

  function onRequest(request: IncomingMessage, response: ServerResponse): void {
    dispatch(request, response).catch((error: unknown) => {
      if (response.destroyed) return;
      const { status, type, message } = refusalFor(error, logger);
      if (response.headersSent) response.destroy();
      else sendJson(response, status, { error: { type, message } });
    });
  }

  async function onUpgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    socket.on('error', () => socket.destroy());
    try {
      refuseForeignPages(request);
      await options.beforeUpgrade?.();
      const route = upgrades.get(pathOf(request))!;
      route.upgrade(request, socket, head, authorize(request, route, authenticate));
    } catch (error) {
      refuseUpgrade(socket, refusalFor(error, logger));
    }
  }

  const reading = { IncomingMessage: requestsUpgradingIf((request) => upgrades.has(pathOf(request))) };
  const tls = options.certificates && (await import('./tls-port.js')).createTlsPort(options.certificates, reading);
  const server = tls?.server ?? http.createServer(reading);
  // Node's own list leaves out links and unfinished handshakes, either of which would hold up a shutdown.
  const sockets = new Set<Socket>();
  server.on('connection', (socket: Socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  server.keepAliveTimeout = IDLE_CONNECTION_MS;
  server.on('request', onRequest).on('upgrade', (request, socket, head) => void onUpgrade(request, socket, head));
  const simplePaths = new Set(
    options.routes.flatMap(({ simple, method, path }) => (simple && method === 'POST' ? path : [])),
  );
  const simple = serveSimpleRequests(server, {
    isSimpleRoute: (path) => simplePaths.has(path),
    serve: (request, response) =>
      onRequest(request as unknown as IncomingMessage, response as unknown as ServerResponse),
  });

  return {
    address: await listenOn(server, options.address, '--listen'),
    breakStreams() {
      for (const response of apiResponses) if (response.headersSent && !response.writableEnded) response.destroy();
    },
    useCertificates: (certificates) => tls?.use(certificates),
    accept: (socket) => void server.emit('connection', socket),
    close() {
      const closed = new Promise<void>((resolve) => server.close(() => resolve()));
      const sweep = setInterval(() => [server.closeIdleConnections(), simple.closeIdle()], 10);
      const deadline = setTimeout(() => sockets.forEach((socket) => socket.destroy()), LAST_REPLIES_MS);
      return closed.finally(() => [clearInterval(sweep), clearTimeout(deadline)]);
    },
  };
}
