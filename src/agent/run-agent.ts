import { setMaxListeners } from 'node:events';
import type { ConfigData } from '../api/nodes/config.js';
import { type Clock, sleep } from '../platform/clock.js';
import { messageOf } from '../platform/errors.js';
import type { Logger } from '../platform/logger.js';
import type { AgentBackend, BackendCall } from './backend.js';
import type { NodeSource } from './node-source.js';
import { Pusher } from './pusher.js';
import { type AgentServer, serveAgent } from './server.js';

/** The usual probe gives up after a second, and should hear the cause before that. */
const HEALTH_TIMEOUT_MS = 800;
const FIRST_CONFIG_WAIT_MS = 3000;

export interface AgentOptions {
  readonly source: NodeSource;
  readonly socketPath: string;
  readonly managerSocketPath: string;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** The whole agent: the service on its socket, and the push to the resource manager. */
export async function runAgent({
  source,
  socketPath,
  managerSocketPath,
  clock,
  logger,
}: AgentOptions): Promise<AgentServer> {
  const { nodeName } = source;
  let config: ConfigData | undefined;
  const known = new AbortController();
  // Every call that waits for the first configuration listens.
  setMaxListeners(0, known.signal);
  const awaitConfig = (waitMs: number): Promise<void> => sleep(clock, waitMs, known.signal).catch(() => {});
  const unknownConfig = (): string =>
    `the configuration is not known yet: ${source.followingFault() ?? 'no answer has come'}`;

  async function healthFault({ signal }: BackendCall): Promise<string | undefined> {
    const deadline = AbortSignal.timeout(HEALTH_TIMEOUT_MS);
    const firstConfig = awaitConfig(HEALTH_TIMEOUT_MS);
    try {
      await source.getNode({ signal: AbortSignal.any([signal, deadline]) });
    } catch (error) {
      return `cannot read the node: ${deadline.aborted ? `no answer in ${HEALTH_TIMEOUT_MS} ms` : messageOf(error)}`;
    }
    await firstConfig;
    return config ? source.followingFault() : unknownConfig();
  }

  const backend: AgentBackend = {
    getNode: (call) => source.getNode(call),
    patchNode: (patches, call) => source.patchNode(patches, call),
    updateNodeCapacity: (capacities, call) => source.updateNodeCapacity(capacities, call),
    // An empty answer would make a manager drop its configuration, where an error makes it use its own cache.
    async getConfig() {
      await awaitConfig(FIRST_CONFIG_WAIT_MS);
      if (!config) throw new Error(unknownConfig());
      return { nodeName, config };
    },
    healthCheck: (query, call) => (query === 'config-status' && pusher.configFault) || healthFault(call),
  };

  const server = await serveAgent({ socketPath, backend });
  const pusher = new Pusher({ managerSocketPath, nodeName, clock, logger });
  const stopped = new AbortController();
  const following = source.follow(
    {
      config(data) {
        pusher.offerConfig((config = data));
        known.abort();
      },
      adjustments: (offer) => pusher.offerAdjustments(offer),
    },
    stopped.signal,
  );
  return {
    async stop() {
      stopped.abort();
      known.abort();
      await Promise.all([server.stop(), pusher.stop(), following]);
    },
  };
}
