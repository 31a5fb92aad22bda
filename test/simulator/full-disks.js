// A cell's full disk is never the app's failure, and the cell is given nothing while the server knows of it.
import { cellConditions } from '../../src/core/cells/conditions.js';
import { copiesIn } from '../../src/core/state/records.js';
import { DISK_FULL } from './workload.js';

export class FullDiskChecks {
  #full = new Set();

  constructor(checks) {
    this.checks = checks;
  }

  follow({ changes }) {
    for (const change of changes) {
      if (cellConditions.owns(change)) this.#full[change.after?.fault ? 'add' : 'delete'](change.key);
      if (change.kind !== 'slot') continue;
      const known = new Set(copiesIn(change.before).map(({ instanceGuid }) => instanceGuid));
      for (const copy of copiesIn(change.after)) {
        const { processGuid, instanceGuid, cellId, state } = copy;
        if (this.#full.size > 0 && copy.message.crashReason === DISK_FULL)
          this.checks.fail(`${processGuid} is blamed for a full disk`);
        if (state === 'CLAIMED' && !known.has(instanceGuid) && this.#full.has(cellId))
          this.checks.fail(`${processGuid} is placed on ${cellId}, which is known to be full`);
      }
    }
  }
}
