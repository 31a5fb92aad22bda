import { volumeHomes } from '../../src/core/placement/volumes.js';
import { unfinishedOperations, volumeOperations } from '../../src/core/volumes/operations.js';

const dataOf = ({ id, origin }) => `${id} from ${origin}`;

/** One copy of a volume is live at a time, and it has every write that a service has acknowledged. */
export class VolumeChecks {
  /** By volume and origin, the number of acknowledged writes. */
  #writes = new Map();

  constructor(simulation) {
    this.simulation = simulation;
  }

  started(copy, { id }) {
    const { checks, machines } = this.simulation;
    if (copy.writes !== (this.#writes.get(dataOf(copy)) ?? 0))
      checks.fail(`${id} serves a copy of ${copy.id} that lacks writes`);
    if (machines.flatMap(({ volumes }) => volumes.inUse).filter((one) => dataOf(one) === dataOf(copy)).length > 1)
      checks.fail(`two copies of ${copy.id} are live at once`);
  }

  write(copy) {
    if (copy.kept) this.simulation.checks.fail('a copy that was set aside is written to');
    this.#writes.set(dataOf(copy), ++copy.writes);
  }

  notice(change) {
    if (volumeOperations.owns(change) && change.after?.endedAt && !change.before?.endedAt)
      this.simulation.checks.count(`${change.after.kind} ${change.after.phase}`);
  }

  unsettled(state) {
    const { machines } = this.simulation;
    const [operation] = unfinishedOperations(state).values();
    if (operation) return `a ${operation.kind} is still ${operation.phase}`;
    if (machines.some(({ volumes }) => volumes.staged.size > 0)) return 'staged data is left';
    const copies = machines.flatMap(({ volumes }) => volumes.all);
    for (const [id, { folderId }] of volumeHomes.all(state)) {
      if (machines.some((machine) => machine.folderId !== folderId && machine.volumes.live.has(id)))
        return `not just its home has the volume ${id}`;
      // A wiped disk takes its data with it.
      if (!machines.some((machine) => machine.folderId === folderId)) continue;
      for (const [data, writes] of this.#writes) {
        if (data.startsWith(`${id} `) && !copies.some((copy) => dataOf(copy) === data && copy.writes === writes))
          return `writes to ${data} are on no disk`;
      }
    }
    return undefined;
  }
}
