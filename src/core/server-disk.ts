import type { DiskSpace } from '../api/disk.js';
import { Table } from './state/table.js';

/** Of the active server's data folder, under this one key. */
export const SERVER_DISK = 'active';
export const serverDisks = new Table<DiskSpace>('server-disk', 'volatile');
