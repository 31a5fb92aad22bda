import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../platform/errors.js';
import { prepareDataFolder } from '../../platform/files.js';
import { createLogger } from '../../platform/logger.js';
import type { CellFlags } from './cell-flags.js';
import { dataFolderOf, stopRequested } from './lifecycle.js';
import type { MembershipFlags } from './membership-flags.js';
import { joinCluster, type Joining, type Membership } from './membership.js';
import { offerMetrics } from './metrics.js';
import { reportToServiceManager } from './service-manager.js';
import { startWorker } from './worker.js';

export interface CellCommandFlags extends CellFlags, MembershipFlags {
  systemdScope?: string;
  stopWorkloads?: boolean;
}

/** A cell keeps its name when its machine gets another. What is wrong with the file is for the cell itself to say. */
function keptIdIn(dataFolder: string): string | undefined {
  try {
    return (JSON.parse(readFileSync(join(dataFolder, 'cell.json'), 'utf8')) as { id?: string }).id;
  } catch {
    return undefined;
  }
}

/** Workloads must be stopped with care even by a cell that can no longer reach its cluster. It never waits to join. */
function membershipForStopping(joining: Joining): Promise<Membership> {
  return joinCluster({ ...joining, flags: { ...joining.flags, joinToken: undefined } }).catch((error: unknown) => {
    joining.logger.warn({ cause: messageOf(error) }, 'stopping the workloads without a server');
    return { target: () => ({ urls: [] }), address: joining.address ?? '127.0.0.1' };
  });
}

export async function runCell(flags: CellCommandFlags): Promise<void> {
  const stop = new AbortController();
  const stopping = stopRequested().then(() => stop.abort());
  const { signal } = stop;
  const [dataFolder, logger] = [dataFolderOf(flags, 'cell'), createLogger()];
  prepareDataFolder(dataFolder, 0o711);
  const id = flags.id ?? keptIdIn(dataFolder) ?? hostname();
  const runAs = flags.runAs ?? (process.getuid?.() === 0 ? 'nobody' : undefined);

  try {
    const joining = { role: 'cell', name: id, address: flags.address, dataFolder, flags, logger, signal } as const;
    const { target, address } = await (flags.stopWorkloads ? membershipForStopping : joinCluster)(joining);
    const cell = await startWorker({ ...flags, id, address, runAs }, { dataFolder, target, logger });
    if (flags.stopWorkloads) return await cell.stop({ stopWorkloads: 'in turn' });
    try {
      await offerMetrics(flags, () => cell.metrics(), { logger, signal });
      // Its workloads are looked after from here on, so a boot need not wait for the server.
      const report = reportToServiceManager(() => (cell.isLinked() ? `ready ${cell.id}` : 'waiting for a server'));
      await Promise.race([cell.ready, stopping]);
      report();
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
