import * as z from 'zod';
import type { Change } from '../decision.js';
import type { InstanceRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';

/** Where a volume's data is: in one data folder, which was that cell's when the volume was made. */
const volumeHome = z.object({
  cellId: z.string(),
  folderId: z.string(),
  /** When its first holder was placed, in decimal nanoseconds. */
  madeAtNs: z.string().optional(),
});
export type VolumeHome = Readonly<z.infer<typeof volumeHome>>;

/** By volume id. An entry outlives the app, as the data does, and goes with `cells remove`. */
export const volumeHomes = new Table<VolumeHome>('volume', volumeHome);
export const volumesOnCell = volumeHomes.index(({ cellId }) => cellId);

/** For an instance of which nothing ran. Volumes that were made for it have never held data, so they may go elsewhere. */
export function unbindNewVolumes(state: State, { notes, state: phase, sinceNs }: InstanceRecord): Change[] {
  const isNew = (id: string): boolean => volumeHomes.get(state, id)?.madeAtNs === String(sinceNs);
  const ids = phase === 'CLAIMED' ? (notes?.reservation?.volumes ?? []) : [];
  return ids.filter(isNew).map((id) => volumeHomes.put(state, id, undefined));
}
