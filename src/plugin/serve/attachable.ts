import { once } from 'node:events';
import { rmSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import type { DefinedProvider } from '../sdk/define.js';
import { ProviderSession } from '../sdk/provider-session.js';
import { makeSocketFolder } from '../socket-folder.js';
import { createGrpcServer } from './grpc-server.js';
import { providerRoutes } from './provider-routes.js';

export interface Attachable {
  /** The value for `TF_REATTACH_PROVIDERS`. */
  setting: string;
  close(): void;
}

/** The name that a configuration knows a provider by, which Terraform takes from the start of a type's name. */
export function localName({ resources, dataSources, ephemeralResources }: DefinedProvider): string | undefined {
  return [...resources.keys(), ...dataSources.keys(), ...ephemeralResources.keys()][0]?.split('_')[0];
}

/** Serves a provider to any number of Terraform runs that attach to this process and start none of their own. */
export async function serveAttachable(provider: DefinedProvider, source: string, protocol: 5 | 6): Promise<Attachable> {
  // Terraform connects once for each process that it would have started, so each connection has its own settings.
  const server = createGrpcServer((connection) => {
    const session = new ProviderSession(provider, protocol);
    connection.once('close', () => session.stop());
    return providerRoutes({ protocol, optionalParts: true }, session);
  });
  const sockets = new Set<Socket>();
  server.on('connection', (socket: Socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  const folder = makeSocketFolder(process.env.PLUGIN_UNIX_SOCKET_DIR);
  const Addr = { Network: 'unix', String: join(folder, 'socket') };
  await once(server.listen(Addr.String), 'listening');
  // With `Test`, Terraform leaves the process running.
  const reattach = { Protocol: 'grpc', ProtocolVersion: protocol, Pid: process.pid, Test: true, Addr };
  return {
    setting: JSON.stringify({ [source]: reattach }),
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
