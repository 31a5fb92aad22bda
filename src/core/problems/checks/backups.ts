// Backups that failed or are late, and a repository that cannot be kept in order.
import { type BackupPlan, backupPlans } from '../../apps/volumes/backups/plans.js';
import {
  type ChoreName,
  CHORES,
  lackingSettings,
  repositories,
  repositoryOf,
} from '../../apps/volumes/backups/repository.js';
import { namesIn } from '../../apps/volumes/service.js';
import type { State } from '../../state/state.js';
import { DAY_NS, formatTime, HOUR_NS, isoTime, MILLISECOND_NS, MINUTE_NS, nsOf } from '../../time.js';
import { lastBackups } from '../../volumes/last-backups.js';
import { type Finding, type Look, type MakeCheck, tableCheck } from '../check.js';

const sentence = (text: string): string => `${text.charAt(0).toUpperCase()}${text.slice(1).replace(/\.$/, '')}.`;

function hasCome(atNs: bigint, look: Look): boolean {
  if (atNs > look.nowNs) look.againAt(atNs);
  return atNs <= look.nowNs;
}

/**
 * A backup that cannot begin is late after a minute. One that runs is late after a day, or after an hour once the next
 * is due too.
 */
function isLate({ due, obstacle, nextMs }: BackupPlan, look: Look): boolean {
  if (!due) return false;
  const sinceNs = BigInt(due.sinceMs) * MILLISECOND_NS;
  if (obstacle) return hasCome(sinceNs + MINUTE_NS, look);
  const hasMissedAnother = due.lastMs - due.sinceMs > 60_000 || nextMs === undefined;
  return hasCome(sinceNs + (hasMissedAnother ? HOUR_NS : DAY_NS), look);
}

function findInPlan(state: State, service: string, plan: BackupPlan, look: Look): Finding[] {
  const { failure, due, obstacle, schedule } = plan;
  const about = { ...namesIn(service), severity: 'warning', topic: `backup:${service}` } as const;
  const last = lastBackups.get(state, service)?.time;
  const age = last ? `Its last backup was made at ${formatTime(last)}.` : 'It has no backup.';
  const lacking = lackingSettings(repositoryOf(state));
  if (schedule && lacking.length > 0) {
    const remedy = `Run ${lacking.map((key) => `\`skep settings set ${key}\``).join(' and ')}.`;
    const cause = `It has a schedule, but ${lacking.join(' and ')} ${lacking.length > 1 ? 'are' : 'is'} not set.`;
    return [{ ...about, type: 'backup-overdue', message: 'cannot be backed up', cause, remedy }];
  }
  if (failure && !obstacle) {
    const remedy = `Remove the cause, and run \`skep volume backup ${service}\`.${due ? ' skep also tries again by itself.' : ''}`;
    const cause = `${sentence(failure.cause)} ${age}`;
    return [
      {
        ...about,
        type: 'backup-failed',
        message: 'failed its backup',
        since: failure.since,
        cause,
        remedy,
        alert: 'at-once',
      },
    ];
  }
  if (!failure && !isLate(plan, look)) return [];
  const cause = `${sentence(obstacle ?? 'the backup that is due has not ended')} ${age}`;
  const remedy = obstacle
    ? 'The backup begins as soon as it can.'
    : `\`skep volume list\` shows what is under way, and \`skep volume cancel ${service}\` ends it.`;
  const since = due && isoTime(BigInt(due.sinceMs) * MILLISECOND_NS);
  return [{ ...about, type: 'backup-overdue', message: 'is overdue for a backup', since, cause, remedy }];
}

export const backupCheck: MakeCheck = (loaded) => {
  const check = tableCheck(backupPlans, findInPlan)(loaded);
  return {
    ...check,
    notice(change, state, review) {
      check.notice(change, state, review);
      if (!repositories.owns(change) || change.before?.settings === change.after?.settings) return;
      for (const service of backupPlans.all(state).keys()) review(service);
    },
  };
};

const AGAIN = 'skep tries again by itself.';
const FAILED: Record<ChoreName, Pick<Finding, 'type' | 'message' | 'remedy'>> = {
  'set-up': {
    type: 'repository-unusable',
    message: 'The backup repository cannot be used',
    remedy: `Check the backup.* settings, and that the cells can reach it. ${AGAIN}`,
  },
  store: {
    type: 'backup-failed',
    message: "The backup of the server's store failed",
    remedy: `Remove the cause, and run \`skep backup\`. ${AGAIN}`,
  },
  forget: { type: 'repository-unpruned', message: 'Old snapshots cannot be dropped', remedy: AGAIN },
  prune: { type: 'repository-unpruned', message: 'The backup repository cannot be pruned', remedy: AGAIN },
  check: {
    type: 'repository-check-failed',
    message: 'The backup repository failed its check',
    remedy: `Run \`restic check\` on it, which says how to repair it, or set another backup.repository. ${AGAIN}`,
  },
};
/** The lock of a machine that died lasts half an hour, which is two failures. */
const TIDYING_FAILURES = 3;

export const repositoryCheck = tableCheck(repositories, (_state, _key, repository, look): Finding[] => {
  const { chores, settings, since } = repository;
  if (!settings.location) return [];
  if (!settings.password) {
    const remedy = 'Run `skep settings set backup.password`, and keep a copy of it elsewhere.';
    return [{ ...FAILED['set-up'], severity: 'warning', cause: 'The setting backup.password is not set.', remedy }];
  }
  const failed = CHORES.flatMap((name): Finding[] => {
    const failure = chores[name]?.failure;
    if (!failure || ((name === 'forget' || name === 'prune') && failure.count < TIDYING_FAILURES)) return [];
    return [{ ...FAILED[name], key: name, severity: 'warning', since: failure.since, cause: sentence(failure.cause) }];
  });
  if (chores['set-up']?.failure ?? chores.store?.failure) return failed;
  const doneAt = chores.store?.doneAt;
  if (!hasCome((doneAt ? nsOf(doneAt) + DAY_NS : nsOf(since)) + 2n * HOUR_NS, look)) return failed;
  const overdue: Finding = {
    type: 'backup-overdue',
    severity: 'warning',
    message: "The server's store is overdue for a backup",
    cause: 'The backup needs a connected cell that has restic, and the cluster must not be on hold.',
    remedy: 'Run `skep backup`, which says what is in the way.',
  };
  return [...failed, overdue];
});
