import { Table } from '../state/table.js';

/** Where a volume's data is: in one data folder, which was that cell's when the volume was made. */
export interface VolumeHome {
  readonly cellId: string;
  readonly folderId: string;
}

/** By volume id. An entry outlives the app, as the data does, and goes only with `cells remove`. */
export const volumeHomes = new Table<VolumeHome>('volume');
