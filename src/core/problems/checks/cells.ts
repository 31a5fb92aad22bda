import { count } from '../../../api/format.js';
import { type Cell, cells, links } from '../../cells/cells.js';
import { drainStatus } from '../../moves/drain.js';
import { volumeHomes, volumesOnCell } from '../../placement/volumes.js';
import { copiesIn } from '../../state/records.js';
import type { State } from '../../state/state.js';
import { isoTime } from '../../time.js';
import { drainObstacles } from '../../volumes/drains.js';
import { type Finding, type MakeCheck, tableCheck } from '../check.js';

function linkProblems(state: State, cellId: string, { status, sinceNs }: Cell): Finding[] {
  if (status === 'present' && links.get(state, cellId)) return [];
  const about = { cellId, topic: `link:cell ${cellId}` };
  const check = 'Check its machine, its `skep cell` and its network.';
  if (status === 'present') {
    const cause = 'The server has no link to it. Its work may still be running.';
    return [
      { ...about, type: 'cell-disconnected', severity: 'warning', message: 'is disconnected', cause, remedy: check },
    ];
  }
  const since = isoTime(BigInt(sinceNs));
  const restore = volumesOnCell(state, cellId).size > 0 ? ', which restores its volumes from their backups' : '';
  const forget = `If it is gone for good, run \`skep machines remove ${cellId}\`${restore}.`;
  if (status === 'leaving') {
    const cause = 'It was shut down and is expected back. Its work may still be running.';
    const remedy = `Start it again. ${forget}`;
    return [{ ...about, type: 'cell-stopped', severity: 'warning', message: 'is stopped', since, cause, remedy }];
  }
  const cause = 'The server hears nothing from it. Its work is replaced elsewhere, except what has volumes there.';
  const remedy = `${check} ${forget}`;
  return [{ ...about, type: 'cell-lost', severity: 'critical', message: 'is lost', since, cause, remedy }];
}

export const cellCheck: MakeCheck = (loaded) => {
  const check = tableCheck(cells, linkProblems, [links])(loaded);
  return {
    ...check,
    notice(change, state, review) {
      check.notice(change, state, review);
      if (!volumeHomes.owns(change)) return;
      for (const home of [change.before, change.after]) if (home) review(home.cellId);
    },
  };
};

export const drainCheck: MakeCheck = (loaded) => ({
  subjects: [...cells.all(loaded)].filter(([, { drain }]) => drain).map(([cellId]) => cellId),
  notice(change, state, review) {
    if (cells.owns(change) || links.owns(change) || drainObstacles.owns(change)) return review(change.key);
    if (change.kind !== 'slot') return;
    for (const slot of [change.before, change.after]) {
      for (const { cellId } of copiesIn(slot)) if (cells.get(state, cellId)?.drain) review(cellId);
    }
  },
  find(state, cellId) {
    if (!cells.get(state, cellId)?.drain) return [];
    const blocked = drainStatus(state, cellId).items.filter(({ status }) => status === 'blocked');
    if (blocked.length === 0) return [];
    const { name, detail } = blocked[0]!;
    return [
      {
        cellId,
        type: 'drain-blocked',
        severity: 'warning',
        message: `cannot be drained of ${count(blocked.length, 'instance')}`,
        cause: `${name}: ${detail}`,
        remedy: `\`skep drain ${cellId} --dry-run\` shows what each waits for, and \`skep uncordon ${cellId}\` ends the drain.`,
      },
    ];
  },
});
