// What `skep cell` and `skep dev` share: a cell in a data folder.
import { type Cell, startCell } from '../../cell/cell.js';
import type { Target } from '../../client/target.js';
import { systemClock } from '../../platform/clock.js';
import type { Logger } from '../../platform/logger.js';
import type { CellFlags } from './flags.js';

export interface Workplace {
  readonly dataFolder: string;
  readonly target: () => Target;
  readonly logger: Logger;
}

export function startWorker(flags: CellFlags, workplace: Workplace): Promise<Cell> {
  const { id, zone, address, memoryMb, diskMb, containers, runAs } = flags;
  const offered = { labels: flags.label ?? {}, tags: flags.tag ?? [], stacks: flags.stack ?? {} };
  return startCell({
    ...workplace,
    ...offered,
    id,
    zone,
    address,
    memoryMb,
    diskMb,
    containers,
    runAs,
    clock: systemClock,
  });
}
