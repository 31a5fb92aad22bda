// What routers are told to send traffic to, followed decision by decision.
import { ownerOf } from '../../src/core/apps/process-guids.js';
import { cells } from '../../src/core/cells/cells.js';
import { routableIn } from '../../src/core/routing/table.js';
import { copiesIn } from '../../src/core/state/records.js';

/** skep takes no instance out of routing that the service needs. Only a fault may leave it below its minimum. */
export class ServingChecks {
  /** Of the service with a minimum, by instance guid. */
  #serving = new Map();
  #lostCells = new Set();

  constructor(simulation, state, target) {
    Object.assign(this, { simulation, target });
    for (const [id, cell] of cells.all(state)) this.#noteCell(id, cell);
    for (const { slots } of state.processes.values()) for (const slot of slots.values()) this.#add(slot);
  }

  follow(changes) {
    const { checks } = this.simulation;
    const before = [...this.#serving.values()];
    for (const change of changes) {
      if (cells.owns(change)) this.#noteCell(change.key, change.after);
      if (change.kind !== 'slot') continue;
      for (const copy of routableIn(change.before)) {
        this.#serving.delete(copy.instanceGuid);
        const now = copiesIn(change.after).find(({ instanceGuid }) => instanceGuid === copy.instanceGuid);
        if (copy.hasVolumes && !now?.routable && !now?.stopping && this.#runs(copy))
          checks.fail(`${copy.processGuid} lost its routes, though it runs and nothing can replace it`);
      }
      this.#add(change.after);
    }
    const isSound = (copy) => !this.#lostCells.has(copy.cellId);
    const taken = before.filter((copy) => !this.#serving.has(copy.instanceGuid) && isSound(copy) && this.#runs(copy));
    const left = [...this.#serving.values()].filter(isSound).length;
    const { app, service, minimum } = this.target;
    // A move gives one instance for another, which is no loss even while a fault keeps the service short.
    if (taken.length > 0 && left < Math.min(minimum, before.filter(isSound).length))
      checks.fail(`skep left ${app}/${service} with ${left} healthy instances, below its minimum of ${minimum}`);
  }

  #noteCell(id, cell) {
    if (cell?.status === 'lost') this.#lostCells.add(id);
    else this.#lostCells.delete(id);
  }

  #add(slot) {
    for (const copy of routableIn(slot)) {
      const { app, name } = ownerOf(copy.processGuid) ?? {};
      if (app === this.target.app && name === this.target.service) this.#serving.set(copy.instanceGuid, copy);
    }
  }

  /** Whatever the server believes. */
  #runs({ cellId, instanceGuid }) {
    const { live } = this.simulation.machines.find(({ id }) => id === cellId);
    return live.some(({ report, stopping }) => report.id === instanceGuid && !stopping);
  }
}
