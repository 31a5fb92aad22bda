// Long work on a service's volumes.
import * as z from 'zod';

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
  kind: z.enum(['move', 'remove', 'backup', 'restore', 'revert']),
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

/** Whether it gives the service other data than it has now, which need not wait for the cell that has that. */
export const replacesData = ({ kind }: Pick<VolumeOperation, 'kind'>): boolean =>
  kind === 'restore' || kind === 'revert';
