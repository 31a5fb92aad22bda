// What a cell is told for a backup or a restore, and what a backup's end changes.
import { type BackupInput, backupResult } from '../../../../api/backups/jobs.js';
import { exactSpan } from '../../../../api/format.js';
import type { VolumeOperation } from '../../../../api/volumes/operations.js';
import { accept, type Context, type Decision, together } from '../../../decision.js';
import { noting } from '../../../notes.js';
import type { State } from '../../../state/state.js';
import { lastBackups } from '../../../volumes/last-backups.js';
import { apps } from '../../records.js';
import type { OperationKind } from '../kinds.js';
import { namesIn } from '../service.js';
import { withUntidy } from './chores.js';
import { failedAgain } from './failure.js';
import { backupPlans } from './plans.js';
import { backupOf, DEFAULT_MAX_PAUSE_MS, keepOf } from './policy.js';
import { accessOf, putRepository, repositoryOf, withChore } from './repository.js';

function tidyingAfter(state: State, { service }: VolumeOperation): Decision {
  let repository = repositoryOf(state);
  if (!repository) return accept();
  // Data is of little use without the manifest and the secrets that go with it.
  const storedAt = repository.chores.store?.doneAt ?? '';
  const revisedAt = apps.get(state, namesIn(service).app)?.revisions.at(-1)?.createdAt ?? '';
  if (revisedAt >= storedAt || !lastBackups.get(state, service))
    repository = withChore(repository, 'store', { wanted: true });
  return putRepository(state, keepOf(state, service) ? withUntidy(repository, service) : repository);
}

function ended(state: State, operation: VolumeOperation, { nowNs }: Context): Decision {
  const { service, volumes, error, startedAt, endedAt } = operation;
  // Nothing is wrong with the backups, and one that is due begins when the restore has ended.
  if (operation.details?.replacedBy) return accept();
  const plan = backupPlans.get(state, service);
  if (error !== undefined) {
    return accept([
      backupPlans.put(state, service, {
        ...plan,
        obstacle: undefined,
        failure: failedAgain(plan?.failure, error, nowNs),
      }),
    ]);
  }
  const { snapshot, pausedMs } = backupResult.parse(operation.result);
  // A time that came while it ran is due next.
  const lastMs = plan?.due?.lastMs ?? 0;
  const due = lastMs > Date.parse(startedAt) ? { sinceMs: Date.parse(endedAt!), lastMs } : undefined;
  const rest = plan?.schedule && { schedule: plan.schedule, nextMs: plan.nextMs, due };
  const pause = pausedMs === undefined ? 'without a pause' : `with a pause of ${exactSpan(pausedMs)}`;
  const message = `was saved as the snapshot ${snapshot}, ${pause}`;
  return together([
    noting({ type: 'volume-snapshot', level: 'routine', message, ...namesIn(service) }, accept()),
    accept([
      lastBackups.put(state, service, { time: startedAt, snapshot, volumes }),
      backupPlans.put(state, service, rest),
    ]),
    tidyingAfter(state, operation),
  ]);
}

export const backupKind: OperationKind = {
  input(state, { service }): Partial<BackupInput> {
    const [repository, backup] = [repositoryOf(state), backupOf(state, service)];
    const maxPauseMs = backup?.maxPauseMs ?? DEFAULT_MAX_PAUSE_MS;
    return {
      access: accessOf(repository),
      cluster: repository?.cluster,
      service,
      command: backup?.command,
      maxPauseMs,
    };
  },
  ended,
};

export const restoreKind: OperationKind = {
  input: (state, { details }) => ({ ...details, access: accessOf(repositoryOf(state)) }),
};
