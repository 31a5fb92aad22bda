import * as z from 'zod';
import { Table } from '../state/table.js';

const lastBackup = z.object({ time: z.iso.datetime(), snapshot: z.string(), volumes: z.array(z.string()).optional() });
export type LastBackup = Readonly<z.infer<typeof lastBackup>>;

/** By APP/SERVICE. An entry outlives the app and the cell, as the snapshot does. */
export const lastBackups = new Table<LastBackup>('volume-last-backup', lastBackup);
