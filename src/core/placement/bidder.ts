import type { CellDescription } from '../../api/link.js';
import type { Cell } from '../cells/cells.js';
import { cellConditions } from '../cells/conditions.js';
import { type Traits, traitsOf } from '../nodes/nodes.js';
import type { Needs, Reservation } from '../state/needs.js';
import type { State } from '../state/state.js';
import type { Usage } from '../state/usage.js';
import { isKeptFor, type UnusedRoom, unusedRoomsOn, withRooms } from './kept-room.js';

const STARTING_WEIGHT = 0.25;
/** Outweighs load and siblings, so that a PreferNoSchedule cell gets only what fits nowhere else. */
const RELUCTANCE = 1e9;

/** Something that a cell has too little of. */
export interface Shortage {
  /** `containers`, `disk`, `memory`, `volume`, or the name of an extended resource. */
  readonly resource: string;
  readonly needed: number;
  readonly free: number;
  /** What would be free if the cell were empty. */
  readonly capacity: number;
}

/** A cell during one auction: its ledger, and what it has won since. */
export class Bidder {
  readonly cell: CellDescription;
  readonly traits: Traits;
  /** Why it cannot create work, if so. */
  readonly fault: string | undefined;
  draining: boolean;
  tasks: number;
  #starting: number;
  readonly #usage: Usage;
  #rooms: UnusedRoom[];

  constructor(state: State, { description, drain }: Cell) {
    const ledger = state.ledger(description.id);
    this.cell = description;
    this.traits = traitsOf(state, description.id);
    this.fault = cellConditions.get(state, description.id)?.fault;
    this.draining = drain !== undefined;
    this.tasks = ledger.tasks.size;
    this.#starting = ledger.starting;
    this.#usage = ledger.usage.copy();
    this.#rooms = unusedRoomsOn(state, description.id);
  }

  shortages(reservation: Reservation): Shortage[] {
    const { memoryMb, diskMb, resources, volumes } = reservation;
    const { capacity } = this.cell;
    const used = this.#rooms.length === 0 ? this.#usage : withRooms(this.#usage, this.#roomsBesides(reservation));
    const found: Shortage[] = [];
    const check = (resource: string, needed: number, capacity: number, taken: number): void => {
      if (needed > 0 && needed > capacity - taken)
        found.push({ resource, needed, capacity, free: Math.max(0, capacity - taken) });
    };
    check('containers', 1, capacity.containers, used.containers);
    check('disk', diskMb, capacity.diskMb, used.diskMb);
    check('memory', memoryMb, capacity.memoryMb, used.memoryMb);
    for (const [name, needed] of resources ? Object.entries(resources) : []) {
      const offered = Object.hasOwn(this.traits.resources, name) ? this.traits.resources[name]! : 0;
      check(name, needed, offered, used.resources?.get(name) ?? 0);
    }
    if (volumes?.some((id) => used.volumes?.has(id))) check('volume', 1, 1, 1);
    return found;
  }

  hasRoomFor(reservation: Reservation): boolean {
    return this.shortages(reservation).length === 0;
  }

  /** The mean of the used fractions of its memory, disk and containers, with this too if it is given. */
  fullness(added?: Reservation): number {
    const { capacity } = this.cell;
    const used = this.#usage;
    const memory = (used.memoryMb + (added?.memoryMb ?? 0)) / (capacity.memoryMb || 1);
    const disk = (used.diskMb + (added?.diskMb ?? 0)) / (capacity.diskMb || 1);
    return (memory + disk + (used.containers + (added ? 1 : 0)) / (capacity.containers || 1)) / 3;
  }

  isReluctant({ tolerate }: Needs): boolean {
    return this.traits.taints.some(({ key, effect }) => effect === 'PreferNoSchedule' && !tolerate.includes(key));
  }

  /** The lowest wins. */
  bid(needs: Needs): number {
    return (
      this.fullness(needs.reservation) + STARTING_WEIGHT * this.#starting + (this.isReluctant(needs) ? RELUCTANCE : 0)
    );
  }

  win(reservation: Reservation, kind: 'instance' | 'task'): void {
    this.#usage.add(reservation, 1);
    if (reservation.volumes) this.#rooms = this.#roomsBesides(reservation);
    this.#starting++;
    if (kind === 'task') this.tasks++;
  }

  release(reservation: Reservation): void {
    this.#usage.add(reservation, -1);
  }

  #roomsBesides(reservation: Reservation): UnusedRoom[] {
    return this.#rooms.filter((room) => !isKeptFor(room, reservation));
  }
}
