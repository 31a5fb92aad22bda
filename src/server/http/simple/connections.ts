// Node's HTTP server costs more than the rest of a small BBS write, mostly in streams that such a call has no use for.
import type { Server } from 'node:http';
import type { Socket } from 'node:net';
import { Server as TlsServer } from 'node:tls';
import { type ConnectionParts, SimpleConnection } from './connection.js';

/** In the time for which a connection may be idle. */
const TICKS = 8;

export interface SimpleConnections {
  closeIdle(): void;
}

/** Has each new connection of the server begin as a `SimpleConnection`, with the server's `keepAliveTimeout`. */
export function serveSimpleRequests(
  server: Server,
  routing: Pick<ConnectionParts, 'isSimpleRoute' | 'serve'>,
): SimpleConnections {
  const event = server instanceof TlsServer ? 'secureConnection' : 'connection';
  const nodes = server.listeners(event)[0] as (socket: Socket) => void;
  const parts: ConnectionParts = {
    ...routing,
    keepAlive: `Connection: keep-alive\r\nKeep-Alive: timeout=${Math.floor(server.keepAliveTimeout / 1000)}\r\n`,
    handOver: (socket) => nodes.call(server, socket),
  };
  const open = new Set<SimpleConnection>();
  const ended = (connection: SimpleConnection): void => void open.delete(connection);
  server.off(event, nodes).on(event, (socket: Socket) => open.add(new SimpleConnection(socket, parts, ended)));
  const ticker = setInterval(() => {
    for (const connection of open) if (++connection.quietTicks > TICKS) connection.expire();
  }, server.keepAliveTimeout / TICKS).unref();
  server.once('close', () => clearInterval(ticker));
  return { closeIdle: () => open.forEach((connection) => connection.closeIfIdle()) };
}
