// A service with volumes can run on one cell only. Between one instance and the next, other work that waits for room
// would take its room there, and leave it nowhere to go.
import type { Reservation } from '../state/needs.js';
import { copiesIn } from '../state/records.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import type { Usage } from '../state/usage.js';

export interface KeptRoom {
  readonly cellId: string;
  /** The LRPs whose instance may be using the room. */
  readonly processGuids: readonly string[];
  /** Enough for any of them that is still wanted. */
  readonly reservation: Reservation;
}

/** By APP/SERVICE. */
export const keptRooms = new Table<KeptRoom>('kept-room', 'volatile');
const keptRoomsOnCell = keptRooms.index(({ cellId }) => cellId);

/** The part of a kept room that the cell's ledger does not count. */
export interface UnusedRoom extends Reservation {
  /** No instance is in it, so it takes a container slot too. */
  readonly isVacant: boolean;
}

function combined(a: Reservation, b: Reservation, pick: (a: number, b: number) => number): Reservation {
  const names = Object.keys({ ...a.resources, ...b.resources });
  const amountIn = ({ resources = {} }: Reservation, name: string): number =>
    Object.hasOwn(resources, name) ? resources[name]! : 0;
  return {
    memoryMb: pick(a.memoryMb, b.memoryMb),
    diskMb: pick(a.diskMb, b.diskMb),
    resources: Object.fromEntries(names.map((name) => [name, pick(amountIn(a, name), amountIn(b, name))])),
    volumes: [...new Set([...(a.volumes ?? []), ...(b.volumes ?? [])])],
  };
}

export function roomForEither(a: Reservation, b: Reservation): Reservation {
  return combined(a, b, Math.max);
}

function unusedPartOf(state: State, { cellId, processGuids, reservation }: KeptRoom): UnusedRoom[] {
  const copies = processGuids.flatMap((processGuid) => copiesIn(state.slot(processGuid, 0)));
  // One that has found no room has none to keep.
  if (copies.some(({ placementError }) => placementError)) return [];
  const used = copies.find((copy) => copy.cellId === cellId)?.notes?.reservation;
  if (!used) return [{ ...reservation, isVacant: true }];
  const rest = combined(reservation, used, (kept, taken) => Math.max(0, kept - taken));
  const isAny = [rest.memoryMb, rest.diskMb, ...Object.values(rest.resources!)].some((amount) => amount > 0);
  return isAny ? [{ ...rest, isVacant: false }] : [];
}

export function unusedRoomsOn(state: State, cellId: string): UnusedRoom[] {
  return [...keptRoomsOnCell(state, cellId).values()].flatMap((room) => unusedPartOf(state, room));
}

export function isKeptFor(room: UnusedRoom, { volumes }: Reservation): boolean {
  return volumes?.some((id) => room.volumes?.includes(id)) ?? false;
}

/** A cell's usage as work sees it that has no room kept there. */
export function withRooms(usage: Usage, rooms: readonly UnusedRoom[]): Usage {
  const sum = usage.copy();
  for (const { isVacant, volumes, ...room } of rooms) {
    sum.add(room, 1);
    if (!isVacant) sum.containers--;
  }
  return sum;
}
