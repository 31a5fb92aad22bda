// Long work on a service's volumes: its record, and the words for it.
import * as z from 'zod';
import { formatBytes } from '../format.js';

const time = z.iso.datetime();
export const jsonObject = z.record(z.string(), z.unknown());

export const volumeProgress = z.object({
  text: z.string().max(1000).optional(),
  doneBytes: z.number().optional(),
  totalBytes: z.number().optional(),
});
export type VolumeProgress = z.infer<typeof volumeProgress>;

export const storedOperation = z.object({
  id: z.string(),
  kind: z.enum(['move', 'remove', 'backup', 'restore']),
  service: z.string().describe('`APP/SERVICE`.'),
  volumes: z.array(z.string()).describe('Each is `APP/SERVICE/NAME`.'),
  cellId: z.string().describe('Where the work is done, or where the data goes.'),
  folderId: z.string(),
  from: z.string().optional().describe('The cell that a move leaves.'),
  generation: z.int().describe('What the new data of a move or a restore will have.'),
  phase: z
    .enum(['working', 'stopping', 'finishing', 'switching', 'done', 'failed'])
    .describe('The service runs in `working`. Only a move has `finishing`, in which it copies the rest.'),
  attempt: z.int(),
  startedAt: time,
  phaseAt: time,
  endedAt: time.optional(),
  error: z.string().optional(),
  by: z.string().optional(),
  details: jsonObject.optional(),
  result: jsonObject.optional(),
});

export const volumeOperation = storedOperation.extend({ progress: volumeProgress.optional() });
export type VolumeOperation = Readonly<z.infer<typeof volumeOperation>>;

/** The `APP/SERVICE` of a volume's id. A raw LRP may give its volume any id. */
export function serviceOfVolume(id: string): string {
  return /^([^/]+\/[^/]+)\/[^/]+$/.exec(id)?.[1] ?? id;
}

/** Such as "move to cell-b". */
export function nameOfOperation({ kind, cellId }: VolumeOperation): string {
  return { move: `move to ${cellId}`, restore: `restore on ${cellId}`, backup: 'backup', remove: 'removal' }[kind];
}

const WORK = { move: 'copying while the service runs', restore: 'fetching', backup: 'saving', remove: 'deleting' };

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
