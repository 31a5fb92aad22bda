// The cluster's backup repository, and the chores that keep it in order. One chore runs at a time.
import * as z from 'zod';
import { type RepositoryAccess, repositoryAccess } from '../../../../api/backups/repository.js';
import { same } from '../../../../manifest/manifest.js';
import { cells, isReachable } from '../../../cells/cells.js';
import { accept, answering, type Context, type Decision, refuse } from '../../../decision.js';
import { volumesOnCell } from '../../../placement/volumes.js';
import { settingOf, settingsIn } from '../../../settings/settings.js';
import type { State } from '../../../state/state.js';
import { Table } from '../../../state/table.js';
import { isoTime } from '../../../time.js';
import { failure } from './failure.js';

/** The most urgent first. */
export const CHORES = ['set-up', 'store', 'forget', 'prune', 'check'] as const;
export type ChoreName = (typeof CHORES)[number];

const time = z.iso.datetime();

const chore = z.object({
  /** When its last success began. */
  doneAt: time.optional(),
  /** It is due before its usual time. */
  wanted: z.literal(true).optional(),
  /** Of the store's backup: the first change since it last began that a restore would miss. */
  changedAt: time.optional(),
  failure: failure.optional(),
});
export type Chore = z.infer<typeof chore>;

const storedRepository = z.object({
  /** Tags this cluster's snapshots, and outlasts a change of repository. */
  cluster: z.string(),
  /** The settings that the rest is about, and since when. */
  settings: repositoryAccess.partial({ location: true, password: true }).omit({ id: true, removed: true }),
  since: time,
  /** Of the repository at that location, once it has been opened, and the password that did it. */
  opened: z.object({ id: z.string(), password: z.string() }).optional(),
  chores: z.partialRecord(z.enum(CHORES), chore),
  running: z.object({ id: z.string(), name: z.enum(CHORES), startedAt: time, untidy: z.array(z.string()) }).optional(),
  /** The services, and `STORE`, that have had a snapshot since their old ones were last dropped. */
  untidy: z.array(z.string()),
  storeSnapshot: z.string().optional(),
  removed: repositoryAccess.shape.removed,
});
export type Repository = Readonly<z.infer<typeof storedRepository>>;

const MAX_REMOVED = 10;

/** Stands for the server's store where a service's name is expected. */
export const STORE = '';
const REPOSITORY_KEY = 'cluster';
export const repositories = new Table<Repository>('backup-repository', storedRepository);

export const repositoryOf = (state: State): Repository | undefined => repositories.get(state, REPOSITORY_KEY);

export function putRepository(state: State, repository: Repository): Decision {
  return accept([repositories.put(state, REPOSITORY_KEY, repository)]);
}

export function withChore(repository: Repository, name: ChoreName, change: Chore): Repository {
  return { ...repository, chores: { ...repository.chores, [name]: { ...repository.chores[name], ...change } } };
}

export function accessOf(repository: Repository | undefined): RepositoryAccess | undefined {
  const { location, password, env = {} } = repository?.settings ?? {};
  return location && password
    ? { location, password, env, id: repository?.opened?.id, removed: repository?.removed }
    : undefined;
}

export function lackingSettings(repository: Repository | undefined): string[] {
  const { location, password } = repository?.settings ?? {};
  return [...(location ? [] : ['backup.repository']), ...(password ? [] : ['backup.password'])];
}

export const isSetUp = (repository: Repository | undefined): boolean =>
  repository?.chores['set-up']?.doneAt !== undefined;

/** Those that hold volumes first, since they must reach the repository anyway. */
export function cellsForRepository(state: State): string[] {
  const able = [...cells.all(state)].filter(
    ([id, { description }]) => isReachable(state, id) && description.features?.includes('backups'),
  );
  const lacksVolumes = (id: string): number => Number(volumesOnCell(state, id).size === 0);
  return able.map(([id]) => id).sort((a, b) => lacksVolumes(a) - lacksVolumes(b));
}

export const NO_CELL = 'no connected cell can reach the repository: a cell needs this release of skep, and restic';

/** The repository, if it can be used now. */
export function readyRepository(state: State): Decision<{ access: RepositoryAccess; cluster: string }> {
  const repository = repositoryOf(state);
  const access = accessOf(repository);
  if (repository && access && isSetUp(repository)) return answering({ access, cluster: repository.cluster }, accept());
  if (!access) {
    const lacking = lackingSettings(repository);
    const named = `${lacking.length > 1 ? 'settings' : 'setting'} ${lacking.join(' and ')}`;
    return refuse('ResourceConflict', `backups need the ${named}: see \`skep settings list\``);
  }
  const cause = repository?.chores['set-up']?.failure?.cause;
  if (cause) return refuse('ResourceConflict', `the backup repository cannot be used: ${cause}`);
  const hasCell = cellsForRepository(state).length > 0;
  return refuse('ResourceConflict', hasCell ? 'the backup repository is still being set up' : NO_CELL);
}

/** Any change of the settings has the repository set up again, and whatever failed tried again. */
export function followSettings(state: State, context: Context): Decision | undefined {
  const [location, password] = [settingOf(state, 'backup.repository'), settingOf(state, 'backup.password')];
  const [settings, before] = [{ location, password, env: settingsIn(state, 'backup.env.NAME') }, repositoryOf(state)];
  if (before ? same(before.settings, settings) : location === undefined && password === undefined) return undefined;
  const fresh = { cluster: before?.cluster ?? context.newGuid(), settings, since: isoTime(context.nowNs) };
  if (!before || before.settings.location !== location)
    return putRepository(state, { ...fresh, chores: {}, untidy: [] });
  let after: Repository = { ...before, ...fresh, running: undefined };
  for (const name of CHORES) {
    const isUnfinished = before.chores[name]?.failure ?? before.running?.name === name;
    if (isUnfinished) after = withChore(after, name, { failure: undefined, wanted: true });
  }
  return putRepository(state, withChore(after, 'set-up', { doneAt: undefined }));
}

/**
 * A machine may have died with the repository's lock, which restic respects for half an hour. The chore that is running
 * may be waiting for that lock, so it begins again with the news.
 */
export function noteRemovedCells(state: State, cellIds: readonly string[], { nowNs }: Context): Decision | undefined {
  const before = repositoryOf(state);
  if (!before) return undefined;
  const removed = [...(before.removed ?? []), ...cellIds.map((cellId) => ({ cellId, at: isoTime(nowNs) }))];
  const after = { ...before, removed: removed.slice(-MAX_REMOVED), running: undefined };
  return putRepository(state, before.running ? withChore(after, before.running.name, { wanted: true }) : after);
}
