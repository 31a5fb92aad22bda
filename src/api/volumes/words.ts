// An operation as people read it. It imports no schema, so the dashboard can use it too.
import { formatBytes } from '../format.js';
import type { VolumeOperation } from './operations.js';

/** Such as "move to cell-b". */
export function nameOfOperation({ kind, cellId }: VolumeOperation): string {
  if (kind === 'backup' || kind === 'remove') return kind === 'backup' ? kind : 'removal';
  return `${kind} ${kind === 'move' ? 'to' : 'on'} ${cellId}`;
}

const WORK = {
  move: 'copying while the service runs',
  restore: 'fetching',
  revert: 'copying',
  backup: 'saving',
  remove: 'deleting',
};

/** What it is doing now. */
export function describeOperation({ kind, phase, error, progress = {} }: VolumeOperation): string {
  if (phase === 'failed') return `failed: ${error}`;
  if (phase !== 'working') {
    const steps = { stopping: 'stopping the service', finishing: 'copying the rest', switching: 'swapping the data' };
    return phase === 'done' ? phase : steps[phase];
  }
  const { text = WORK[kind], doneBytes, totalBytes } = progress;
  if (doneBytes === undefined) return text;
  return `${text}, ${formatBytes(doneBytes)}${totalBytes ? ` of ${formatBytes(Math.max(doneBytes, totalBytes))}` : ''}`;
}
