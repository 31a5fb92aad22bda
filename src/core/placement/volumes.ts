import * as z from 'zod';
import { serviceOfVolume } from '../../api/volumes/operations.js';
import { type Cell, cells } from '../cells/cells.js';
import type { Change } from '../decision.js';
import { isHeld } from '../hold/hold.js';
import type { Needs } from '../state/needs.js';
import type { InstanceRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import { cellCopies, mountableCopy } from '../volumes/copies.js';
import { isLocked } from '../volumes/operations.js';

/** Where a volume's data is: in one data folder, which was that cell's when the volume was made. */
const volumeHome = z.object({
  cellId: z.string(),
  folderId: z.string(),
  /** When its first holder was placed, in decimal nanoseconds. */
  madeAtNs: z.string().optional(),
  /** Raised by each move and restore, so that an older copy is never taken for the volume. At first it is 0. */
  generation: z.int().optional(),
});
export type VolumeHome = Readonly<z.infer<typeof volumeHome>>;

/** By volume id. An entry outlives the app, as the data does, and goes with `cells remove`. */
export const volumeHomes = new Table<VolumeHome>('volume', volumeHome);
export const volumesOnCell = volumeHomes.index(({ cellId }) => cellId);
/** By APP/SERVICE. */
export const homesOfService = volumeHomes.index((_, id) => serviceOfVolume(id));
const homesInFolder = volumeHomes.index(({ folderId }) => folderId);

/** A cell may have got another id since, or another data folder. */
export function cellOfHome(state: State, { cellId, folderId }: VolumeHome): Cell | undefined {
  const hasIt = ({ description }: Cell): boolean => description.folderId === folderId;
  const named = cells.get(state, cellId);
  if (named?.status === 'present' && hasIt(named)) return named;
  const found = [...cells.all(state).values()].filter(hasIt);
  return found.find(({ status }) => status === 'present') ?? found[0];
}

/** The ids of those of a service's volumes that are on this cell. */
export function volumesIn(state: State, service: string, { description }: Cell): string[] {
  const homes = [...homesOfService(state, service)];
  return homes.flatMap(([id, { folderId }]) => (folderId === description.folderId ? id : [])).sort();
}

export function servicesOn(state: State, { description }: Cell): string[] {
  return [...new Set([...homesInFolder(state, description.folderId).keys()].map(serviceOfVolume))].sort();
}

/**
 * Whether its cell says that it does not have the data, so that an instance would start on an empty or an old copy. A
 * volume that was never moved may just be new, unless the store has gone back to before a move.
 */
export function lacksData(state: State, id: string): boolean {
  const home = volumeHomes.get(state, id);
  const generation = home?.generation ?? 0;
  if (!home || (generation === 0 && !isHeld(state))) return false;
  const cellId = cellOfHome(state, home)?.description.id ?? '';
  const copy = mountableCopy(state, cellId, id);
  if (copy || generation > 0) return cellCopies.get(state, cellId) !== undefined && copy?.generation !== generation;
  return cellCopies.get(state, cellId)?.copies.some((kept) => kept.id === id) ?? false;
}

/** Also when no cell has its data folder any more. */
export function isMissingData(state: State, id: string): boolean {
  const home = volumeHomes.get(state, id);
  return home !== undefined && (!cellOfHome(state, home) || lacksData(state, id));
}

/** Whether the volume is in this cell's data folder, or was in one that the cell no longer has. */
export function isListedOn(state: State, id: string, cell: { id: string; folderId: string }): boolean {
  const home = volumeHomes.get(state, id);
  return (
    home !== undefined && (home.folderId === cell.folderId || (home.cellId === cell.id && !cellOfHome(state, home)))
  );
}

/** Whether an instance that runs on this cell without a record has the present copies of its volumes. */
export function mayServeFrom(state: State, { description }: Cell, needs: Needs): boolean {
  const homes = (needs.reservation.volumes ?? []).flatMap((id) => volumeHomes.get(state, id) ?? []);
  return !isLocked(state, needs) && homes.every(({ folderId }) => folderId === description.folderId);
}

/** For an instance of which nothing ran. Volumes that were made for it have never held data, so they may go elsewhere. */
export function unbindNewVolumes(state: State, { notes, state: phase, sinceNs }: InstanceRecord): Change[] {
  const isNew = (id: string): boolean => volumeHomes.get(state, id)?.madeAtNs === String(sinceNs);
  const ids = phase === 'CLAIMED' ? (notes?.reservation?.volumes ?? []) : [];
  return ids.filter(isNew).map((id) => volumeHomes.put(state, id, undefined));
}
