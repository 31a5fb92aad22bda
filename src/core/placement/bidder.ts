import type { CellDescription } from '../../api/link.js';
import type { Ledger } from '../state/ledger.js';
import type { Reservation } from '../state/needs.js';

const STARTING_WEIGHT = 0.25;

/** A cell during one auction: its ledger, and what it has won since. */
export class Bidder {
  #memoryMb: number;
  #diskMb: number;
  #containers: number;
  #starting: number;
  tasks: number;

  constructor(
    readonly cell: CellDescription,
    ledger: Readonly<Ledger>,
  ) {
    this.#memoryMb = ledger.memoryMb;
    this.#diskMb = ledger.diskMb;
    this.#containers = ledger.containers;
    this.#starting = ledger.starting;
    this.tasks = ledger.tasks.size;
  }

  /** The resources of which it has too little left, in alphabetical order. */
  lacks({ memoryMb, diskMb }: Reservation): string[] {
    const { capacity } = this.cell;
    const lacking: string[] = [];
    if (this.#containers >= capacity.containers) lacking.push('containers');
    if (diskMb > 0 && this.#diskMb + diskMb > capacity.diskMb) lacking.push('disk');
    if (memoryMb > 0 && this.#memoryMb + memoryMb > capacity.memoryMb) lacking.push('memory');
    return lacking;
  }

  /** How full and how busy it would be with this too. The lowest wins. */
  load({ memoryMb, diskMb }: Reservation): number {
    const { capacity } = this.cell;
    const memory = (this.#memoryMb + memoryMb) / (capacity.memoryMb || 1);
    const disk = (this.#diskMb + diskMb) / (capacity.diskMb || 1);
    const containers = (this.#containers + 1) / (capacity.containers || 1);
    return (memory + disk + containers) / 3 + STARTING_WEIGHT * this.#starting;
  }

  win({ memoryMb, diskMb }: Reservation, kind: 'instance' | 'task'): void {
    this.#memoryMb += memoryMb;
    this.#diskMb += diskMb;
    this.#containers++;
    this.#starting++;
    if (kind === 'task') this.tasks++;
  }
}
