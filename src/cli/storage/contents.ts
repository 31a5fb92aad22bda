import type { BackupSummary } from '../../store/backup/restore.js';
import { count } from '../output/words.js';

export function describeContents({ records, blobs }: BackupSummary): string {
  return `${count(records, 'record')} and ${count(blobs, 'uploaded file')}`;
}
