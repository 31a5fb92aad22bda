import type { BackupSummary } from '../../store/backup/restore.js';

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

export function describeContents({ records, blobs }: BackupSummary): string {
  return `${counted(records, 'record')} and ${counted(blobs, 'uploaded file')}`;
}
