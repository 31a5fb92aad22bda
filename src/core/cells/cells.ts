import * as z from 'zod';
import { cellDescription, type CellDescription } from '../../api/link.js';
import { accept, type Context, type Decision, together } from '../decision.js';
import { repOf } from '../reps/reps.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import { noteCondition } from './conditions.js';

const drain = z.object({
  /** From then on, work is stopped without waiting for it or for its replacement. In decimal nanoseconds. */
  deadlineNs: z.string().optional(),
  /** Instances with volumes are stopped. */
  force: z.boolean(),
  /** Set if volumes are moved away too. It names this request, for which a move that failed is not repeated. */
  movesVolumes: z.string().optional(),
});
export type Drain = Readonly<z.infer<typeof drain>>;

const storedCell = z.object({
  description: cellDescription,
  /** A cell that said it was `leaving` is expected back. The work of a `lost` one is replaced. */
  status: z.enum(['present', 'leaving', 'lost']),
  /** When it got that status, in nanoseconds since 1970, in decimal. */
  sinceNs: z.string(),
  /** From `drain` until `uncordon`: it gets no work, and what it has is moved. */
  drain: drain.optional(),
});
export type Cell = Readonly<z.infer<typeof storedCell>>;

export const cells = new Table<Cell>('cell', storedCell);

/** The cells that have a link to this server now. */
export const links = new Table<true>('link', 'volatile');

/** Neither registered nor expected back, so that whatever names it counts as gone. */
export function isMissing(state: State, cellId: string): boolean {
  return (cells.get(state, cellId)?.status ?? 'lost') === 'lost' && !repOf(state, cellId);
}

export function isReachable(state: State, cellId: string): boolean {
  return links.get(state, cellId) === true && cells.get(state, cellId)?.status === 'present';
}

export function registerCell(state: State, description: CellDescription, { nowNs }: Context): Decision {
  const { id } = description;
  const known = cells.get(state, id);
  const stayed = known?.status === 'present';
  const linked = links.put(state, id, true);
  if (stayed && JSON.stringify(known.description) === JSON.stringify(description)) return accept([linked]);
  const sinceNs = stayed ? known.sinceNs : String(nowNs);
  return accept([cells.put(state, id, { ...known, description, status: 'present', sinceNs }), linked]);
}

export function unlinkCell(state: State, cellId: string): Decision {
  return together([accept([links.put(state, cellId, undefined)]), noteCondition(state, cellId, undefined)]);
}

export function markCell(state: State, cellId: string, status: 'leaving' | 'lost', { nowNs }: Context): Decision {
  const cell = cells.get(state, cellId);
  if (!cell || cell.status === status) return accept();
  return accept([cells.put(state, cellId, { ...cell, status, sinceNs: String(nowNs) })]);
}
