// What holds for any app, whatever is applied to it.
import { apps } from '../../src/core/apps/records.js';
import { isNote } from '../../src/core/notes.js';

const countsOf = ({ lrps }) =>
  JSON.stringify(
    lrps.flatMap(({ role, service, instances }) => (role === 'serving' ? [[service, instances]] : [])).sort(),
  );

export class DeployChecks {
  /** By app, the numbers of instances when it was last at rest, unless it has been scaled since. */
  #atRest = new Map();

  constructor(checks) {
    this.checks = checks;
  }

  follow({ changes }) {
    for (const change of changes) {
      if (change.kind === 'desired' && change.after?.policy?.volumes.length > 0 && change.after.instances > 1)
        this.checks.fail(`${change.after.processGuid} has volumes and is asked for ${change.after.instances} copies`);
      if (apps.owns(change) && !change.after) this.#atRest.delete(change.key);
      if (!apps.owns(change) || !change.after) continue;
      const { key, before, after } = change;
      if (changes.some((one) => isNote(one) && one.draft?.type === 'service-scaled')) this.#atRest.delete(key);
      const hasFailed = before?.deploy && !after.deploy && after.revisions.at(-1)?.state === 'failed';
      if (hasFailed && (this.#atRest.get(key) ?? countsOf(after)) !== countsOf(after))
        this.checks.fail(`a failed deploy left ${key} with ${countsOf(after)}, not ${this.#atRest.get(key)}`);
      if (!after.deploy) this.#atRest.set(key, countsOf(after));
    }
  }
}
