import { builds, isUnfinished } from '../../src/core/apps/builds/records.js';

/** A build is done only once the server has its files, none is stuck, and the server keeps no other files. */
export class BuildChecks {
  constructor(simulation) {
    this.simulation = simulation;
  }

  notice(change) {
    if (!builds.owns(change) || !change.after || change.before?.phase === change.after.phase) return;
    const { checks, server } = this.simulation;
    const { id, phase, result } = change.after;
    if (phase === 'done' && !result.blobs.every((blob) => server.files.has(blob)))
      checks.fail(`the build ${id} is done, and the server lacks its files`);
    if (!isUnfinished(change.after)) checks.count(`build ${phase}`);
    else if (phase === 'queued' && change.before)
      checks.count(isUnfinished(change.before) ? 'build retried' : 'lost result built again');
  }

  unsettled(state) {
    const all = [...builds.all(state).values()];
    const stuck = all.find(isUnfinished);
    if (stuck) return `the build ${stuck.id} is still ${stuck.phase}`;
    const needed = all.flatMap(({ result }) => result?.blobs ?? []);
    const hasOthers = [...this.simulation.server.files].some((file) => !needed.includes(file));
    return hasOthers ? 'the server keeps a file that no build needs' : undefined;
  }
}
