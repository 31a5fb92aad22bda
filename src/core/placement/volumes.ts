import * as z from 'zod';
import { Table } from '../state/table.js';

/** Where a volume's data is: in one data folder, which was that cell's when the volume was made. */
const volumeHome = z.object({ cellId: z.string(), folderId: z.string() });
export type VolumeHome = Readonly<z.infer<typeof volumeHome>>;

/** By volume id. An entry outlives the app, as the data does, and goes only with `cells remove`. */
export const volumeHomes = new Table<VolumeHome>('volume', volumeHome);
export const volumesOnCell = volumeHomes.index(({ cellId }) => cellId);
