import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { prepareDataFolder } from '../../platform/files.js';
import { createLogger } from '../../platform/logger.js';
import type { CellFlags } from './flags.js';
import { dataFolderOf, stopRequested } from './lifecycle.js';
import type { MembershipFlags } from './membership-flags.js';
import { joinCluster } from './membership.js';
import { offerMetrics } from './metrics.js';
import { startWorker } from './worker.js';

/** A cell keeps its name when its machine gets another. What is wrong with the file is for the cell itself to say. */
function keptIdIn(dataFolder: string): string | undefined {
  try {
    return (JSON.parse(readFileSync(join(dataFolder, 'cell.json'), 'utf8')) as { id?: string }).id;
  } catch {
    return undefined;
  }
}

export async function runCell(flags: CellFlags & MembershipFlags): Promise<void> {
  const stop = new AbortController();
  const stopping = stopRequested().then(() => stop.abort());
  const { signal } = stop;
  const [dataFolder, logger] = [dataFolderOf(flags, 'cell'), createLogger()];
  prepareDataFolder(dataFolder, 0o711);
  const id = flags.id ?? keptIdIn(dataFolder) ?? hostname();
  const runAs = flags.runAs ?? (process.getuid?.() === 0 ? 'nobody' : undefined);

  try {
    const joining = { name: id, address: flags.address, dataFolder, flags, logger, signal };
    const { target, address } = await joinCluster({ ...joining, role: 'cell' });
    const cell = await startWorker({ ...flags, id, address, runAs }, { dataFolder, target, logger });
    try {
      await offerMetrics(flags, () => cell.metrics(), { logger, signal });
      await Promise.race([cell.ready, stopping]);
      if (!signal.aborted) process.stdout.write(`ready ${cell.id}\n`);
      await stopping;
    } finally {
      await cell.stop({ stopWorkloads: false });
    }
  } catch (error) {
    if (error !== signal.reason) throw error;
  } finally {
    stop.abort();
  }
}
