// When each chore is due, what a cell is to do for it, and what its end changes.
import type { RepositoryAction, RepositoryAnswer } from '../../../../api/backups/repository.js';
import { accept, type Context, type Decision } from '../../../decision.js';
import { isHeld } from '../../../hold/hold.js';
import { noting } from '../../../notes.js';
import type { State } from '../../../state/state.js';
import { DAY_NS, endOfWait, HOUR_NS, isoTime, MINUTE_NS, nsOf, SECOND_NS } from '../../../time.js';
import { unfinishedOperations } from '../../../volumes/operations.js';
import { failedAgain, type Retries, retryAtNs } from './failure.js';
import { keepOf } from './policy.js';
import {
  accessOf,
  cellsForRepository,
  type ChoreName,
  CHORES,
  isSetUp,
  putRepository,
  type Repository,
  repositoryOf,
  STORE,
  withChore,
} from './repository.js';
/** For so long, changes of the store gather for one backup. */
const CHANGES_NS = 5n * MINUTE_NS;

const RETRIES: Record<ChoreName, Retries> = {
  'set-up': { firstNs: 10n * SECOND_NS, longestNs: 10n * MINUTE_NS },
  store: { firstNs: MINUTE_NS, longestNs: HOUR_NS },
  forget: { firstNs: 10n * MINUTE_NS, longestNs: 6n * HOUR_NS },
  prune: { firstNs: 10n * MINUTE_NS, longestNs: 6n * HOUR_NS },
  check: { firstNs: 10n * MINUTE_NS, longestNs: DAY_NS },
};

const DONE_MESSAGES: Record<ChoreName, string> = {
  'set-up': 'opened the backup repository',
  store: "backed up the server's store",
  forget: 'dropped old snapshots',
  prune: 'pruned the backup repository',
  check: 'checked the backup repository',
};

/** When a chore is due by its own schedule. `notBeforeNs` adds the waits for other work. */
export function dueAtNs(repository: Repository, name: ChoreName, nowNs: bigint): bigint | undefined {
  const { doneAt, wanted, changedAt, failure } = repository.chores[name] ?? {};
  const after = (time: string | undefined, waitNs: bigint): bigint =>
    time ? endOfWait(nsOf(time), waitNs, nowNs) : 0n;
  if (!accessOf(repository) || isSetUp(repository) === (name === 'set-up')) return undefined;
  if (name === 'prune' && !failure) return wanted && after(doneAt, DAY_NS);
  if (wanted) return 0n;
  if (failure) return retryAtNs(failure, RETRIES[name], nowNs);
  if (changedAt && doneAt) return after(changedAt, CHANGES_NS);
  if (name === 'forget') return repository.untidy.length > 0 ? 0n : undefined;
  return name === 'check' ? after(doneAt ?? repository.since, 7n * DAY_NS) : after(doneAt, DAY_NS);
}

/**
 * `forget`, `prune` and `check` lock the repository, so they wait until no backup or restore runs. The store's backup
 * waits too, for a while: an unfinished operation in it would hold up that service's restore after a disaster.
 */
function notBeforeNs(state: State, repository: Repository, name: ChoreName, nowNs: bigint): bigint | undefined {
  const dueNs = dueAtNs(repository, name, nowNs);
  if (dueNs === undefined || name === 'set-up') return dueNs;
  // A store that went back in time may belong to a drill, and must not touch the snapshots of the real cluster.
  if (isHeld(state)) return undefined;
  const [busy] = [...unfinishedOperations(state).values()].filter(
    ({ kind }) => kind === 'backup' || kind === 'restore',
  );
  if (!busy) return dueNs;
  const patientNs = endOfWait(nsOf(busy.startedAt), 10n * MINUTE_NS, nowNs);
  const overdueNs = nsOf(repository.chores.store?.doneAt ?? repository.since) + DAY_NS + HOUR_NS;
  const waitedNs = patientNs < overdueNs ? patientNs : overdueNs;
  return name === 'store' ? (dueNs > waitedNs ? dueNs : waitedNs) : undefined;
}

/** Begins the chore that is due, or says when to look again. */
export function nextChore(state: State, context: Context): { decision?: Decision; wakeAtNs?: bigint } {
  const { nowNs } = context;
  const repository = repositoryOf(state);
  if (!repository) return {};
  if (repository.running) {
    const isCalledOff = isHeld(state) && repository.running.name !== 'set-up';
    return isCalledOff ? { decision: putRepository(state, { ...repository, running: undefined }) } : {};
  }
  let wakeAtNs: bigint | undefined;
  for (const name of CHORES) {
    const atNs = notBeforeNs(state, repository, name, nowNs);
    if (atNs === undefined) continue;
    if (atNs > nowNs) {
      if (wakeAtNs === undefined || atNs < wakeAtNs) wakeAtNs = atNs;
    } else if (cellsForRepository(state).length > 0) {
      const running = { id: context.newGuid(), name, startedAt: isoTime(nowNs), untidy: repository.untidy };
      return {
        decision: putRepository(state, {
          ...withChore(repository, name, { wanted: undefined, changedAt: undefined }),
          running,
        }),
      };
    }
  }
  return { wakeAtNs };
}

/** For a caller who waits. A chore that has failed is tried again at once. */
export function wantChore(state: State, name: 'set-up' | 'store'): Decision {
  const repository = repositoryOf(state);
  const isNeedless = name === 'set-up' && (isSetUp(repository) || repository?.running?.name === name);
  if (!repository || !accessOf(repository) || isNeedless) return accept();
  return putRepository(state, withChore(repository, name, { wanted: true }));
}

/** For the chore that is running. */
export function actionFor(state: State, repository: Repository): RepositoryAction {
  const { cluster, opened, running } = repository;
  const [access, action] = [accessOf(repository)!, running!.name];
  if (action === 'set-up') {
    return { action, access, formerPassword: opened?.password === access.password ? undefined : opened?.password };
  }
  if (action === 'store') return { action, access, cluster };
  if (action !== 'forget') return { action, access };
  const rules = running!.untidy.flatMap((service) => {
    const keep = keepOf(state, service);
    return keep ? [{ service: service === STORE ? undefined : service, keep }] : [];
  });
  return { action, access, cluster, rules };
}

export const withUntidy = (repository: Repository, service: string): Repository => ({
  ...repository,
  untidy: [...new Set([...repository.untidy, service])],
});

function succeeded(repository: Repository, answer: RepositoryAnswer): Repository {
  const { name, untidy } = repository.running!;
  if (name === 'set-up') return { ...repository, opened: { id: answer.id!, password: repository.settings.password! } };
  if (name === 'store') return { ...withUntidy(repository, STORE), storeSnapshot: answer.id };
  if (name !== 'forget') return repository;
  const rest = { ...repository, untidy: repository.untidy.filter((service) => !untidy.includes(service)) };
  return answer.forgotten ? withChore(rest, 'prune', { wanted: true }) : rest;
}

/** An answer about a chore that has been called off changes nothing. */
export function endChore(state: State, id: string, answer: RepositoryAnswer, { nowNs }: Context): Decision {
  const repository = repositoryOf(state);
  if (repository?.running?.id !== id) return accept();
  const { name, startedAt } = repository.running;
  const before = repository.chores[name]?.failure;
  const failure = answer.fault === undefined ? undefined : failedAgain(before, answer.fault, nowNs);
  const after = failure
    ? withChore(repository, name, { failure })
    : withChore(succeeded(repository, answer), name, { failure, doneAt: startedAt });
  const stored = putRepository(state, { ...after, running: undefined });
  if (failure || (name === 'forget' && !answer.forgotten)) return stored;
  return noting({ type: `repository-${name}`, level: 'routine', message: DONE_MESSAGES[name] }, stored);
}
