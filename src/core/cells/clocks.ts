// The cells and routers whose clocks are far from the server's.
import { accept, type Context, type Decision } from '../decision.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import { msOf } from '../time.js';

/** Well above the time that a reading can spend on its way, since a link closes after a few seconds of silence. */
const FAR_MS = 30_000;
/** Readings that differ by less are the same offset. */
const NOISE_MS = 10_000;

export type Machine = { readonly cellId: string } | { readonly routerName: string };

export const clockOffsets = new Table<Machine & { readonly aheadMs: number }>('clock-offset', 'volatile');

const keyOf = (machine: Machine): string =>
  'cellId' in machine ? `cell ${machine.cellId}` : `router ${machine.routerName}`;

export function noteClock(state: State, machine: Machine, itsNowMs: number, { nowNs }: Context): Decision {
  const [key, aheadMs] = [keyOf(machine), itsNowMs - msOf(nowNs)];
  const known = clockOffsets.get(state, key);
  if (known && Math.abs(known.aheadMs - aheadMs) < NOISE_MS) return accept();
  if (Math.abs(aheadMs) < FAR_MS) return forgetClock(state, machine);
  return accept([clockOffsets.put(state, key, { ...machine, aheadMs })]);
}

export function forgetClock(state: State, machine: Machine): Decision {
  const key = keyOf(machine);
  return accept(clockOffsets.get(state, key) ? [clockOffsets.put(state, key, undefined)] : []);
}
