import type { Socket } from 'node:net';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import type { AgentBackend } from '../backend.js';
import { addAgentService } from './agent-methods.js';
import { withPlainAuthority } from './plain-authority.js';

const LAST_CALLS_MS = 1000;
const MAX_CALLS_PER_CONNECTION = 100;

export interface AgentService {
  accept(socket: Socket): void;
  stop(): Promise<void>;
}

export function createAgentService(backend: AgentBackend): AgentService {
  const server = new Server({ 'grpc.max_concurrent_streams': MAX_CALLS_PER_CONNECTION, 'grpc.enable_channelz': 0 });
  addAgentService(server, backend);
  const injector = server.createConnectionInjector(ServerCredentials.createInsecure());
  return {
    accept: (socket) => (socket.destroyed ? undefined : injector.injectConnection(withPlainAuthority(socket))),
    async stop() {
      let deadline: NodeJS.Timeout | undefined;
      await new Promise((resolve) => {
        deadline = setTimeout(resolve, LAST_CALLS_MS);
        server.tryShutdown(resolve);
      });
      clearTimeout(deadline);
      server.forceShutdown();
    },
  };
}
