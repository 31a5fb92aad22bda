import type { CellDescription } from '../../api/link.js';
import { cells } from '../cells/cells.js';
import type { State } from '../state/state.js';

/** How many instances of one LRP each cell and each zone has. */
export class Spread {
  readonly #cells = new Map<string, number>();
  readonly #zones = new Map<string, number>();

  constructor(state: State, processGuid: string) {
    for (const { ordinary } of state.process(processGuid).slots.values()) {
      const cell = ordinary?.cellId ? cells.get(state, ordinary.cellId) : undefined;
      if (cell) this.add(cell.description, 1);
    }
  }

  onCell(cellId: string): number {
    return this.#cells.get(cellId) ?? 0;
  }

  inZone(zone: string): number {
    return this.#zones.get(zone) ?? 0;
  }

  add({ id, zone }: CellDescription, sign: 1 | -1): void {
    this.#cells.set(id, this.onCell(id) + sign);
    this.#zones.set(zone, this.inZone(zone) + sign);
  }
}
