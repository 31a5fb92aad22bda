// What `skep cell` and `skep dev` share: a cell in a data folder, with its node Agent.
import { startCellAgent } from '../../agent/cell-agent.js';
import { type Cell, startCell } from '../../cell/cell.js';
import type { Target } from '../../client/target.js';
import { systemClock } from '../../platform/clock.js';
import type { Logger } from '../../platform/logger.js';
import { instanceAuthorityOf, transferTlsOf } from './cell-certificates.js';
import type { CellFlags } from './cell-flags.js';

export interface WorkerParts {
  readonly dataFolder: string;
  readonly target: () => Target;
  readonly logger: Logger;
}

export async function startWorker(flags: CellFlags, parts: WorkerParts, agentFolder = parts.dataFolder): Promise<Cell> {
  const offered = { labels: flags.label ?? {}, tags: flags.tag ?? [], stacks: flags.stack ?? {} };
  const certificates = { transferTls: transferTlsOf(flags), instanceAuthority: instanceAuthorityOf(flags) };
  const cell = await startCell({ ...flags, ...parts, ...offered, ...certificates, clock: systemClock });
  try {
    const socket = { socketPath: flags.agentSocket, dataFolder: agentFolder };
    const agent = await startCellAgent({ ...parts, ...socket, cellId: cell.id, clock: systemClock });
    return { ...cell, stop: (how) => agent.stop().finally(() => cell.stop(how)) };
  } catch (error) {
    await cell.stop({ stopWorkloads: false });
    throw error;
  }
}
