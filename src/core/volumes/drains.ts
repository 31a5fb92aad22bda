import { Table } from '../state/table.js';

/** By cell: why each service's volumes cannot leave it, in a drain that moves volumes. */
export const drainObstacles = new Table<Readonly<Record<string, string>>>('volume-drain', 'volatile');
