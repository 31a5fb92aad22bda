import { getNode, patchNode, updateNodeCapacity, watchConfigInForce } from '../../api/nodes/endpoints.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import type { Clock } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';
import { keepTrying } from '../../platform/retry.js';
import type { NodeSource } from '../node-source.js';
import { ConfigCache } from './config-cache.js';

const PAUSES = { firstMs: 100, longestMs: 2000 };

export interface CellSourceOptions {
  readonly cellId: string;
  readonly dataFolder: string;
  /** Asked before each call, so that a renewed certificate is used. */
  readonly target: () => Target;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** A cell's node, as the skep server keeps it. */
export function cellSource({ cellId: cell, dataFolder, target, clock, logger }: CellSourceOptions): NodeSource {
  let kept: ApiClient | undefined;
  /** A client remembers which server is active, so it is kept for as long as the target is the same. */
  function client(): ApiClient {
    const now = target();
    if (!kept || JSON.stringify(kept.target) !== JSON.stringify(now)) kept = new ApiClient(now);
    return kept;
  }

  let fault: string | undefined;
  return {
    nodeName: cell,
    getNode: (call) => client().call(getNode, { cell }, call),
    patchNode: async (patches, call) => void (await client().call(patchNode, { cell, patches: [...patches] }, call)),
    updateNodeCapacity: async (capacities, call) =>
      void (await client().call(updateNodeCapacity, { cell, capacities }, call)),
    followingFault: () => fault,
    follow(listener, signal) {
      const cache = new ConfigCache(dataFolder, cell, logger);
      const cached = cache.read();
      if (cached) listener.config(cached);
      async function watch(): Promise<void> {
        for await (const { data } of client().lines(watchConfigInForce, { cell }, { signal })) {
          fault = undefined;
          cache.write(data);
          listener.config(data);
        }
      }
      return keepTrying(watch, {
        clock,
        signal,
        pauses: PAUSES,
        // The cell's link already logs an outage, so this is only a debug line.
        failed(error) {
          fault = `cannot follow the configuration: ${messageOf(error)}`;
          logger.debug({ cause: messageOf(error) }, 'cannot follow the node configuration');
        },
      });
    },
  };
}
