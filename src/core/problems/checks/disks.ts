// Disks that fill, and cells that cannot create work.
import { diskLevel, type DiskSpace } from '../../../api/disk.js';
import { formatBytes } from '../../../api/format.js';
import { cellConditions } from '../../cells/conditions.js';
import { serverDisks } from '../../server-disk.js';
import { type Finding, tableCheck } from '../check.js';

const spaceOf = ({ freeBytes, totalBytes }: DiskSpace): string =>
  `The disk of its data folder has ${formatBytes(freeBytes)} free of ${formatBytes(totalBytes)}.`;

function diskTrouble(disk: DiskSpace | undefined): Pick<Finding, 'type' | 'severity' | 'message' | 'cause'>[] {
  if (!disk || diskLevel(disk) === 'roomy') return [];
  const cause = spaceOf(disk);
  if (diskLevel(disk) === 'full')
    return [{ type: 'disk-full', severity: 'critical', message: 'has a full disk', cause }];
  return [{ type: 'disk-nearly-full', severity: 'warning', message: 'has a disk that is nearly full', cause }];
}

export const cellConditionCheck = tableCheck(cellConditions, (_state, cellId, { disk, fault }): Finding[] => {
  const about = { cellId, topic: `condition:cell ${cellId}` };
  const [trouble] = diskTrouble(disk);
  const free = 'Free some space on it, or move work away with `skep drain`.';
  if (fault === undefined) return trouble ? [{ ...about, ...trouble, remedy: free }] : [];
  const remedy = `${trouble ? free : 'Read the log of its `skep cell`.'} It gets work again as soon as it can create some.`;
  const cause = [`It says that ${fault.replace(/\.$/, '')}.`, trouble?.cause].filter(Boolean).join(' ');
  return [{ ...about, type: 'cell-faulty', severity: 'critical', message: 'cannot create work', cause, remedy }];
});

export const serverDiskCheck = tableCheck(serverDisks, (_state, _key, disk) =>
  diskTrouble(disk).map((trouble) => ({
    ...trouble,
    subject: 'the server',
    remedy: 'Free some space on it. A server whose store is on a full disk can change nothing.',
    topic: 'condition:server',
  })),
);
