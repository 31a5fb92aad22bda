import { dirname, join, resolve } from 'node:path';
import { cellSource, type CellSourceOptions } from './cell/cell-source.js';
import { runAgent } from './run-agent.js';
import type { AgentServer } from './server.js';
import { socketPathFault } from './socket-file.js';

export interface CellAgentOptions extends CellSourceOptions {
  /** By default `agent.sock` in the data folder. */
  readonly socketPath?: string;
}

/** Serves a cell's Agent socket, whether or not the server can be reached. */
export async function startCellAgent(options: CellAgentOptions): Promise<AgentServer> {
  const { dataFolder, clock, logger } = options;
  const usualPath = join(dataFolder, 'agent.sock');
  const { socketPath = usualPath } = options;
  const cause = socketPathFault(socketPath);
  if (cause && resolve(socketPath) === resolve(usualPath)) {
    logger.warn({ path: socketPath, cause }, 'running without an agent socket: give --agent-socket a shorter path');
    return { stop: async () => {} };
  }
  const managerSocketPath = join(dirname(socketPath), 'cri-resmgr-config.sock');
  return runAgent({ source: cellSource(options), socketPath, managerSocketPath, clock, logger });
}
