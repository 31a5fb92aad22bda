import { expect, test } from 'vitest';
import { chooseSnapshot } from '../../src/api/backups/choose.js';
import { backUpVolumes, listSnapshots, readDump, restoreVolumes } from '../../src/api/backups/endpoints.js';
import { CELL_FEATURES } from '../../src/api/features.js';
import { setSecret } from '../../src/core/apps/deploy/secret-changes.js';
import { beginBackup, beginRestore } from '../../src/core/apps/volumes/backups/begin.js';
import { actionFor, endChore } from '../../src/core/apps/volumes/backups/chores.js';
import { repositoryOf } from '../../src/core/apps/volumes/backups/repository.js';
import { endOperation } from '../../src/core/apps/volumes/phases.js';
import { switchOver } from '../../src/core/apps/volumes/switch.js';
import { beginHold, endHold } from '../../src/core/hold/hold.js';
import { removeCell } from '../../src/core/moves/removal.js';
import { problemsOf } from '../../src/core/open-problems.js';
import { setSetting } from '../../src/core/settings/changes.js';
import { operationOn } from '../../src/core/volumes/operations.js';
import { readManifest } from '../../src/manifest/read.js';
import { World } from '../support/world.js';

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];
const CELL = { features: CELL_FEATURES };
const db = (backup) => ({ services: { db: { command: 'x', volumes: { data: 'data' }, backup } } });

/** At 08:00, with a backup due at 09:00 each day. */
class Backups extends World {
  constructor({ settings = true, backup = { schedule: '0 9 * * *', keep: { daily: 7 } } } = {}) {
    super({ cells: { a: CELL } });
    this.apply(db(backup));
    this.rollOut();
    if (!settings) return;
    this.set('backup.repository', '/backups');
    this.set('backup.password', 'first');
    this.doChores();
  }

  set(key, value) {
    return this.decide((state, context) => setSetting(state, { key, value }, context));
  }

  get chore() {
    const repository = repositoryOf(this.state);
    return repository?.running && actionFor(this.state, repository);
  }

  answer(answer = { id: 'id' }) {
    this.decide((state, context) => endChore(state, repositoryOf(state).running.id, answer, context));
  }

  /** Gives their names. */
  doChores(answer) {
    const names = [];
    for (; this.chore; this.answer(answer)) names.push(this.chore.action);
    return names;
  }

  get isBackingUp() {
    return operationOn(this.state, 'shop/db')?.kind === 'backup';
  }

  backUp() {
    return this.decide((state, context) => beginBackup(state, 'shop/db', 'ann', context));
  }

  endBackup(error) {
    const operation = { ...operationOn(this.state, 'shop/db'), result: { snapshot: 'abcd1234', bytes: 1 } };
    this.decide((state, context) => endOperation(state, operation, context, error));
  }

  restore() {
    const snapshot = {
      id: 'abcd1234',
      kind: 'volumes',
      service: 'shop/db',
      volumes: ['data'],
      time: '2027-01-15T07:00:00Z',
    };
    return this.decide((state, context) => beginRestore(state, { service: 'shop/db', snapshot }, context));
  }

  get problems() {
    return problemsOf(this.state).filter(({ type }) => /^(backup|repository)-/.test(type));
  }
}

test('a schedule restarts nothing, and times that were missed make one backup', () => {
  const world = new Backups({ backup: null });
  world.apply(db({ schedule: '0 9 * * *' }));
  world.rollOut();
  expect([world.desired(), world.isBackingUp]).toEqual([['db@1×1'], false]);
  world.restart(3 * DAY);
  expect(world.isBackingUp).toBe(true);
  world.endBackup();
  world.doChores();
  expect([world.isBackingUp, world.problems]).toEqual([false, []]);
  world.pass(HOUR);
  expect(world.isBackingUp).toBe(true);
});

test('a failed backup is a problem, and is tried again less and less often', () => {
  const world = new Backups();
  world.pass(HOUR);
  for (const minutes of [5, 10]) {
    world.endBackup('no room');
    expect(world.problems).toMatchObject([{ type: 'backup-failed', cause: 'No room. It has no backup.' }]);
    world.pass(minutes * MINUTE - 1);
    expect(world.isBackingUp).toBe(false);
    world.pass(1);
  }
  world.endBackup();
  expect(world.problems).toEqual([]);
});

test('a backup is overdue without a repository, without its cell, and if it never ends', () => {
  expect(new Backups({ settings: false }).problems).toMatchObject([{ type: 'backup-overdue', subject: 'shop/db' }]);
  const world = new Backups({ backup: { schedule: '0,30 * * * *' } });
  world.lose('a');
  world.pass(31 * MINUTE);
  expect(world.problems).toMatchObject([{ type: 'backup-overdue', cause: expect.stringContaining('not connected') }]);
  world.join('a', CELL);
  expect([world.isBackingUp, world.problems]).toEqual([true, []]);
  world.pass(HOUR);
  expect(world.problems).toMatchObject([{ type: 'backup-overdue', cause: expect.stringContaining('has not ended') }]);
});

test.each([
  ['has died', (world) => world.lose('a')],
  ['is at work', () => {}],
])('a restore does not wait for a backup whose cell %s, and that backup stays due', (_, happen) => {
  const world = new Backups();
  world.join('b', CELL);
  world.pass(HOUR);
  expect(world.isBackingUp).toBe(true);
  happen(world);
  const { value: restore, error } = world.restore();
  expect([error, operationOn(world.state, 'shop/db')]).toEqual([undefined, restore]);
  world.decide((state, context) => switchOver(state, restore, context));
  expect([world.isBackingUp, world.problems]).toEqual([true, []]);
});

test('a refusal names the dead cell that an operation is waiting for', () => {
  const world = new Backups();
  world.backUp();
  world.lose('a');
  expect(world.backUp().error.message).toMatch(/waiting for the cell a, which is not connected.*skep volume cancel/);
});

test('no schedule buries the last snapshot under one of a volume that began empty', () => {
  const world = new Backups();
  world.backUp();
  world.endBackup();
  world.doChores();
  world.pass(MINUTE);
  world.lose('a');
  world.join('b', CELL);
  world.decide((state, context) => removeCell(state, 'a', context));
  world.obey();
  world.pass(2 * HOUR);
  expect(world.show()).toEqual(['0 RUNNING on b']);
  expect([world.isBackingUp, world.problems[0].cause]).toEqual([false, expect.stringContaining('began empty')]);
  world.backUp();
  world.endBackup();
  expect(world.problems).toEqual([]);
});

test.each([
  ['a deploy', (world) => (world.apply({ services: { web: { command: 'x' } } }), world.rollOut())],
  ['a secret', (world) => world.ask(setSecret, { name: 'key', value: '1' })],
  ['a setting', (world) => world.set('acme.email', 'ops@example.com')],
  ['a new cell', (world) => world.join('b', CELL)],
])('the store is saved five minutes after %s, once, also across a restart', (_, change) => {
  const world = new Backups({ backup: null });
  world.pass(10 * MINUTE);
  world.doChores();
  change(world);
  world.restart(4 * MINUTE);
  expect(world.doChores()).toEqual([]);
  world.pass(MINUTE);
  expect(world.doChores()).toEqual(['store', 'forget']);
  world.restart(HOUR);
  world.pass(HOUR);
  expect(world.doChores()).toEqual([]);
});

test('a chore that may be waiting for the lock of a removed cell begins again, and is told of that cell', () => {
  const world = new Backups({ backup: null });
  world.join('b', CELL);
  world.pass(5 * MINUTE);
  const { id } = repositoryOf(world.state).running;
  world.lose('b');
  world.decide((state, context) => removeCell(state, 'b', context));
  expect(world.chore).toMatchObject({ action: 'store', access: { removed: [{ cellId: 'b' }] } });
  expect(repositoryOf(world.state).running.id).not.toBe(id);
});

test('the store is saved daily, and the repository is tidied and checked, but never during a backup', () => {
  const world = new Backups();
  world.pass(HOUR);
  world.endBackup();
  expect(world.chore.action).toBe('store');
  world.backUp();
  world.answer();
  expect(world.chore).toBeUndefined();
  world.endBackup();
  expect(world.chore.rules).toMatchObject([{ service: 'shop/db', keep: { daily: 7 } }, { keep: { monthly: 12 } }]);
  expect(world.doChores({ forgotten: 1 })).toEqual(['forget', 'prune']);

  const chores = [];
  for (let hour = 0; hour < 7 * 24; hour++) {
    world.pass(HOUR);
    if (world.isBackingUp) world.endBackup();
    chores.push(...world.doChores({ id: 'id', forgotten: 1 }));
  }
  const times = (name) => chores.filter((chore) => chore === name).length;
  expect(['store', 'prune', 'check'].map(times)).toEqual([7, 7, 1]);
});

test('a cluster on hold writes nothing to the repository', () => {
  const world = new Backups();
  world.decide((state, context) => beginHold(state, 'restore', context));
  world.pass(8 * DAY);
  expect([world.isBackingUp, world.chore]).toEqual([false, undefined]);
  world.decide(endHold);
  expect(world.isBackingUp).toBe(true);
});

test('a new password is added with the old one, and a repository that fails says why', () => {
  const world = new Backups();
  world.set('backup.password', 'second');
  expect(world.chore).toMatchObject({ action: 'set-up', formerPassword: 'first', access: { id: 'id' } });
  world.answer({ fault: 'no route' });
  expect(world.problems).toMatchObject([{ type: 'repository-unusable', cause: 'No route.' }]);
  expect(world.backUp().error.message).toContain('no route');
  world.set('backup.repository', 'sftp:ann@store.test:/backups/');
  const access = { location: 'sftp:ann@store.test:/backups', password: 'second', env: {} };
  expect(world.chore).toEqual({ action: 'set-up', access });
  expect([world.doChores(), world.problems]).toEqual([['set-up', 'store', 'forget'], []]);
});

test.for([
  ['backups', 'must be a folder such as'],
  ['/', 'must be a folder such as'],
  ['ann@store.test:/backups', 'sftp:USER@HOST'],
  ['sftp:-oProxyCommand=x:/backups', 'sftp:USER@HOST'],
  ['s3:https://s3.test', 's3:https://HOST/BUCKET'],
  ['s3://bucket/folder', 'must name the host'],
  ['s3:https://key:hunter2@s3.test/bucket', 'cannot hold a password'],
])('the repository %s is refused', ([value, why]) => {
  const { message } = new Backups({ settings: false }).set('backup.repository', value).error;
  expect([message, message.includes('hunter2')]).toEqual([expect.stringContaining(why), false]);
});

test.for([
  [{ backup: { schedule: '@daily' } }, 'needs "volumes"'],
  [{ volumes: { data: 'data' }, backup: { keep: { daily: 0 } } }, 'must keep something'],
  [{ volumes: { data: 'data' }, backup: { keep: { dayly: 1 } } }, 'did you mean "daily"'],
  [{ volumes: { data: 'data' }, backup: { schedule: 'at night' } }, 'is not a cron line'],
  [{ volumes: { data: 'data' }, backup: '0 3 * * *' }, 'a mapping with keys such as "schedule"'],
])('the manifest refuses %j', ([fields, why]) => {
  const { faults } = readManifest(JSON.stringify({ app: 'shop', services: { db: { command: 'x', ...fields } } }));
  expect(faults[0].cause).toContain(why);
});

test('the latest snapshot is never a guess between other clusters', () => {
  const snapshots = [
    { id: 'aaaa1', cluster: 'ours' },
    { id: 'aaaa2', cluster: 'theirs' },
  ];
  const choose = (wanted, cluster) => chooseSnapshot(snapshots, wanted, { owner: 'shop/db', cluster });
  expect([choose('latest', 'ours'), choose('aaaa2', 'ours')]).toEqual(snapshots);
  expect(choose(undefined, 'new')).toContain('2 clusters have snapshots');
  expect([choose('aaaa'), choose('bbbb')]).toEqual([
    expect.stringContaining('may mean'),
    expect.stringContaining('has no'),
  ]);
});

test.for([
  ['shop/db', { volumes: ['other'] }, { 'shop/db/data': 'other' }],
  ['shop/db', { volumes: ['data', 'wal'] }, { 'shop/db/data': 'data' }],
  ['shop/db', { volumes: ['base', 'wal'] }, 'has no volume of such a name'],
  ['shop/db', { kind: 'dump' }, '--dump FILE'],
  ['shop/bd', { volumes: ['data'] }, 'apply its manifest first'],
  ['gone/db', { service: 'gone/db', volumes: ['data'] }, { 'gone/db/data': 'data' }],
])('a restore into %s of %j', ([service, fields, want]) => {
  const snapshot = { id: 'abcd1234', kind: 'volumes', service: 'live/db', time: '', bytes: 1, ...fields };
  const { value, error } = new Backups().decide((state, context) =>
    beginRestore(state, { service, snapshot }, context),
  );
  expect(value?.details.sources ?? error.message).toEqual(
    typeof want === 'string' ? expect.stringContaining(want) : want,
  );
});

test.for([backUpVolumes, listSnapshots, restoreVolumes, readDump])('$path takes names with "_"', ({ input }) => {
  const names = { app: 'my_shop', service: 'main_db' };
  expect(input.parse({ ...names, from: names, snapshot: 'latest' })).toMatchObject(names);
});
