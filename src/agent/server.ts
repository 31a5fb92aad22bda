import { createServer, type Socket } from 'node:net';
import { resolve } from 'node:path';
import type { Duplex } from 'node:stream';
import type { AgentBackend } from './backend.js';
import type { AgentService } from './grpc/agent-service.js';
import { listenOnSocket, socketPathFault } from './socket-file.js';

const MAX_CONNECTIONS = 256;

export interface AgentServerOptions {
  /** Its folder is made if need be. A stale socket there is replaced; a live one, or any other file, is an error. */
  readonly socketPath: string;
  readonly backend: AgentBackend;
}

export interface AgentServer {
  /** Removes the socket, and gives the calls under way a second to end. */
  stop(): Promise<void>;
}

/** Serves `v1.Agent` on a unix socket that only this process's user and group can open. */
export function serveAgent({ socketPath, backend }: AgentServerOptions): Promise<AgentServer> {
  return listen(socketPath, async () => (await import('./grpc/agent-service.js')).createAgentService(backend));
}

/**
 * Opens such a socket for a grpc-js server of the caller's, given `server.createConnectionInjector(credentials)`. One
 * that the server binds itself refuses Go's clients. `stop` ends these connections at once, and leaves the server running.
 */
export function listenForGoClients(
  socketPath: string,
  injector: { injectConnection(connection: Duplex): void },
): Promise<AgentServer> {
  return listen(socketPath, async () => {
    const { withPlainAuthority } = await import('./grpc/plain-authority.js');
    return {
      accept: (socket) => (socket.destroyed ? undefined : injector.injectConnection(withPlainAuthority(socket))),
      stop: () => Promise.resolve(),
    };
  });
}

async function listen(socketPath: string, load: () => Promise<AgentService>): Promise<AgentServer> {
  const sockets = new Set<Socket>();
  // gRPC takes megabytes of memory, and most cells never see a client.
  let service: Promise<AgentService> | undefined;
  const listener = createServer({ pauseOnConnect: true }, (socket) => {
    sockets.add(socket.on('error', () => socket.destroy()).on('close', () => sockets.delete(socket)));
    service ??= load();
    service
      .then((loaded) => loaded.accept(socket))
      .catch((error: unknown) => {
        socket.destroy();
        process.emitWarning(`the agent cannot take a connection: ${String(error)}`);
      });
  });
  listener.maxConnections = MAX_CONNECTIONS;
  // The socket is removed by the name that it was bound with, which should outlast a change of directory.
  const absolute = socketPath && resolve(socketPath);
  await listenOnSocket(listener, socketPathFault(absolute) ? socketPath : absolute);
  // A failed accept, as when file descriptors run out, concerns that one client.
  listener.on('error', () => {});
  return {
    async stop() {
      const closed = new Promise((resolve) => listener.close(resolve));
      await service?.then((loaded) => loaded.stop()).catch(() => {});
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}
