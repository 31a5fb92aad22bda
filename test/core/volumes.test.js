import { expect, test } from 'vitest';
import { CELL_FEATURES } from '../../src/api/features.js';
import { artifacts } from '../../src/core/apps/artifacts.js';
import { remove as removeApp } from '../../src/core/apps/deploy/remove.js';
import { beginMove, beginOperation, beginRemoval, cancelOperation } from '../../src/core/apps/volumes/begin.js';
import { volumeOrdersFor } from '../../src/core/apps/volumes/cell-orders.js';
import { summariseVolumes } from '../../src/core/apps/volumes/list.js';
import { noteCopies, noteJob } from '../../src/core/apps/volumes/reports.js';
import { caughtUp, transferEnded, transferred } from '../../src/core/apps/volumes/transfers.js';
import { cells, unlinkCell } from '../../src/core/cells/cells.js';
import { noteCondition } from '../../src/core/cells/conditions.js';
import { accept } from '../../src/core/decision.js';
import { beginHold, endHold } from '../../src/core/hold/hold.js';
import { drainStatus, setDrain } from '../../src/core/moves/drain.js';
import { problemsOf } from '../../src/core/open-problems.js';
import { volumeHomes } from '../../src/core/placement/volumes.js';
import { fencedInstances } from '../../src/core/volumes/fenced.js';
import { operationsOf } from '../../src/core/volumes/operations.js';
import { World } from '../support/world.js';

const [SERVICE, ID, GB] = ['shop/db', 'shop/db/data', 2 ** 30];
const DB = { command: 'db', port: 5432, memory: '600MB', volumes: { data: 'data' } };
const NEW = { features: CELL_FEATURES };

/** `shop/db` runs on `a`, with 2 GB of data. `b` is empty. */
class Shop extends World {
  constructor(db = DB) {
    super({ cells: { a: NEW } });
    const sha256 = 'a'.repeat(64);
    if (db.source) this.decide((state) => accept([artifacts.put(state, sha256, { blob: sha256, bytes: 1 })]));
    this.apply({ services: { db } }, { '.': sha256 });
    this.rollOut();
    this.holds('a', { generation: 0, bytes: 2 * GB });
    this.join('b', NEW);
    this.holds('b');
  }

  holds(cellId, ...copies) {
    const listed = copies.map((copy) => ({ id: ID, ...copy }));
    this.decide((state, context) => noteCopies(state, cellId, listed, context));
  }

  get operation() {
    return operationsOf(this.state, SERVICE).at(-1);
  }

  get homes() {
    return Object.fromEntries([...volumeHomes.all(this.state)].map(([id, { cellId }]) => [id.split('/')[2], cellId]));
  }

  get listed() {
    return summariseVolumes(this.state).map(({ state, cellId }) => `${state} on ${cellId}`);
  }

  move(cellId = 'b') {
    return this.ask(beginMove, { service: SERVICE, cellId });
  }

  restore(cellId) {
    const request = { kind: 'restore', service: SERVICE, volumes: [ID], cell: cells.get(this.state, cellId) };
    return this.decide((state, context) => beginOperation(state, request, context));
  }

  transfer(step, ...more) {
    const { operation } = this;
    this.decide((state, context) => step(state, operation, ...more, context));
  }

  /** The cell does its job, which for a swap leaves it the new data. */
  finishJob(cellId, ending = { state: 'done' }) {
    const [{ id, operation, kind, generation }] = volumeOrdersFor(this.state, cellId).jobs;
    if (kind === 'swap' && ending.state === 'done') this.holds(cellId, { generation });
    this.decide((state, context) => noteJob(state, cellId, { id, operation, ...ending }, context));
  }

  reachSwitch() {
    this.transfer(caughtUp);
    this.finishStopping();
    this.transfer(transferred);
  }
}

test.each([
  {
    target: 'has too little disk',
    prepare: (shop) =>
      shop.decide((state) => noteCondition(state, 'b', { disk: { totalBytes: 9 * GB, freeBytes: GB } })),
    says: 'the cell b has 1GB of disk free, and the copy needs 2.1GB',
  },
  {
    target: 'has too little memory',
    prepare: (shop) => shop.desire('other', { memoryMb: 500 }),
    says: 'too little memory',
  },
  { target: 'is of the first release', prepare: (shop) => shop.join('b'), says: 'runs a skep too old' },
  { target: 'is lost', prepare: (shop) => shop.lose('b'), says: 'the cell b is not connected' },
  { target: 'lacks the stack', prepare: (shop) => shop.join('b', { ...NEW, stacks: [] }), says: 'has no stack "host"' },
])('a move to a cell that $target is refused before anything stops', ({ prepare, says }) => {
  const shop = new Shop();
  prepare(shop);
  expect(shop.move().message).toContain(says);
  expect([shop.operation, shop.status().state]).toEqual([undefined, 'healthy']);
});

test('the room on both cells is kept through a move, also after a failover', () => {
  const shop = new Shop();
  shop.move();
  shop.restart();
  shop.desire('other', { memoryMb: 500 });
  shop.reachSwitch();
  expect(shop.show('other')).toEqual(['0 UNCLAIMED']);
  expect(shop.status().services[0].volumeOperation).toMatchObject({ kind: 'move', phase: 'switching' });
  shop.finishJob('b');
  shop.obey();
  expect([shop.show('other'), shop.status().services[0].instances[0].cellId]).toEqual([['0 RUNNING on a'], 'b']);
  expect(volumeOrdersFor(shop.state, 'a').outdated).toEqual([{ id: ID, generation: 0 }]);
});

const WITH_LOGS = { services: { db: { ...DB, volumes: { data: 'data', logs: 'logs' } } } };

test('a volume that a deploy adds during a move is copied too', () => {
  const shop = new Shop();
  shop.move();
  shop.apply(WITH_LOGS);
  shop.rollOut();
  expect(shop.operation).toMatchObject({ attempt: 2, volumes: [ID, 'shop/db/logs'] });
  shop.reachSwitch();
  shop.finishJob('b');
  expect(shop.homes).toEqual({ data: 'b', logs: 'b' });
});

test('a restore on another cell fails if a deploy has added a volume that it would leave behind', () => {
  const shop = new Shop();
  shop.restore('b');
  shop.apply(WITH_LOGS);
  shop.rollOut();
  shop.finishJob('b');
  expect(shop.operation.error).toBe('that data lacks the volume shop/db/logs, which would be left behind on a');
});

test('moving a volume that the service no longer uses leaves the one that it does use alone', () => {
  const shop = new Shop();
  const labels = { disk: 'new' };
  shop.join('c', { ...NEW, labels });
  shop.apply({ services: { db: { ...DB, volumes: { other: 'data' }, placement: { labels } } } });
  shop.rollOut();
  shop.join('b', { ...NEW, labels });
  // As a drain of `a` would.
  shop.ask(beginMove, { service: SERVICE, cellId: 'b', source: cells.get(shop.state, 'a') });
  shop.reachSwitch();
  shop.finishJob('b');
  shop.obey();
  expect([shop.homes, shop.status().services[0].instances[0].cellId]).toEqual([{ data: 'b', other: 'c' }, 'c']);
});

test('an instance whose order was under way does not start on a cell that comes back with an empty disk', () => {
  const shop = new Shop();
  shop.apply({ services: { db: { ...DB, command: 'newer' } } });
  shop.finishStopping();
  const ordered = () => shop.effects.filter(({ order }) => order?.kind === 'run').length;
  const before = ordered();
  expect(shop.state.ledger('a').instances.values().next().value.state).toBe('CLAIMED');
  shop.join('a', { ...NEW, folderId: 'empty' }, { sameFolder: false });
  expect([ordered(), shop.state.ledger('a').instances.size]).toEqual([before, 0]);
});

test('a move waits for a deploy, and a service has one operation at a time', () => {
  const shop = new Shop();
  shop.move();
  expect(shop.restore('a').error.message).toMatch(/the move to b of shop\/db is under way/);
  shop.apply({ services: { db: { ...DB, command: 'newer' } } });
  shop.transfer(caughtUp);
  expect(shop.operation.phase).toBe('working');
  shop.rollOut();
  shop.transfer(caughtUp);
  expect(shop.operation.phase).toBe('stopping');
});

test.each([
  ['a move from', 'a', (shop) => shop.move()],
  ['a move to', 'b', (shop) => shop.move()],
  ['a move that is switching to', 'b', (shop) => (shop.move(), shop.reachSwitch())],
  ['a restore on', 'b', (shop) => shop.restore('b')],
])('a restore takes the place of %s a cell that has died', (_, dead, begin) => {
  const shop = new Shop();
  shop.join('c', NEW);
  shop.holds('c');
  begin(shop);
  const first = shop.operation;
  shop.decide((state, context) => unlinkCell(state, dead, context));
  expect(shop.restore('c').error).toBeUndefined();
  expect(operationsOf(shop.state, SERVICE)).toMatchObject([
    { id: first.id, phase: 'failed', error: 'a restore took its place' },
    { kind: 'restore', phase: 'working' },
  ]);
  expect(shop.operation.generation).toBeGreaterThan(first.generation);
});

test('a restore waits for a move that needs its dead cell no longer', () => {
  const shop = new Shop();
  shop.move();
  shop.reachSwitch();
  shop.decide((state, context) => unlinkCell(state, 'a', context));
  expect(shop.restore('b').error.message).toMatch(/the move to b of shop\/db is under way/);
});

test('a move fails before anything stops if the new cell cannot fetch the source', () => {
  const shop = new Shop({ ...DB, source: '.' });
  shop.move();
  shop.transfer(caughtUp);
  shop.endTask(`${shop.operation.id}-fetch`, 1);
  expect([shop.operation.error, shop.status().state]).toEqual([expect.stringMatching(/b could not fetch/), 'healthy']);
});

test('if the new cell goes in the swap, the service runs on the old one again, and what was swapped in is set aside', () => {
  const shop = new Shop();
  const { generation } = shop.move();
  shop.reachSwitch();
  shop.decide((state) => unlinkCell(state, 'b'));
  shop.pass(10);
  expect([shop.show(), shop.operation]).toMatchObject([['0 CLAIMED on a'], { phase: 'working', attempt: 2 }]);
  shop.join('b', NEW);
  shop.holds('b', { generation });
  expect(volumeOrdersFor(shop.state, 'b')).toMatchObject({ jobs: [], outdated: [{ id: ID, generation }] });
});

test('a cancelled move lets the stopped service run again', () => {
  const shop = new Shop();
  const { id } = shop.move();
  shop.transfer(caughtUp);
  shop.finishStopping();
  expect(shop.show()).toEqual(['0 UNCLAIMED']);
  shop.decide((state, context) => cancelOperation(state, id, 'ann', context));
  expect(shop.show()).toEqual(['0 CLAIMED on a']);
  expect(shop.events().findLast(({ type }) => type === 'volume-move-failed').cause).toBe('it was cancelled by ann');
});

test('a restore fences the instance of a cell that is cut off, which is stopped and set aside when that returns', () => {
  const shop = new Shop();
  const [old] = shop.instances();
  shop.lose('a');
  shop.restore('b');
  shop.finishJob('b');
  expect(shop.show()).toEqual(['0 RUNNING on a']);
  shop.finishJob('b');
  expect([shop.show(), [...fencedInstances.all(shop.state).keys()]]).toEqual([['0 CLAIMED on b'], [old.instanceGuid]]);

  // Not even a vacant index lets it back in.
  shop.decide((state) => unlinkCell(state, 'b'));
  shop.crash(shop.instances()[0]);
  shop.takeOrders();
  shop.join('a', NEW, { containers: [shop.reportOf(old, 'running')] });
  expect([shop.show(), shop.takeOrders()]).toEqual([['0 UNCLAIMED'], expect.arrayContaining(['a: stop'])]);
  expect(volumeOrdersFor(shop.state, 'a').outdated).toHaveLength(1);
  shop.report(old, 'completed', { stopped: true });
  expect(fencedInstances.all(shop.state).size).toBe(0);
});

test('a restore elsewhere does not wait until a silent cell counts as lost, which may take minutes', () => {
  const shop = new Shop();
  shop.decide((state) => unlinkCell(state, 'a'));
  shop.restore('b');
  shop.finishJob('b');
  expect(shop.operation.phase).toBe('switching');
  shop.finishJob('b');
  expect([shop.show(), fencedInstances.all(shop.state).size]).toEqual([['0 CLAIMED on b'], 1]);
});

test('the advice for a lost cell speaks of a restore for as long as it has volumes', () => {
  const shop = new Shop();
  const remedy = () => problemsOf(shop.state).find(({ type }) => type === 'cell-lost').remedy;
  shop.lose('a');
  expect(remedy()).toMatch(/`skep machines remove a`, which restores its volumes/);
  shop.restore('b');
  shop.finishJob('b');
  shop.finishJob('b');
  expect(remedy()).not.toContain('restore');
});

test('a restore that fails, even in the swap, changes nothing', () => {
  const shop = new Shop();
  shop.lose('a');
  shop.restore('b');
  shop.finishJob('b');
  shop.finishJob('b', { state: 'failed', error: 'no space' });
  expect([shop.operation.error, shop.show(), shop.listed]).toEqual(['no space', ['0 RUNNING on a'], ['in-use on a']]);
});

test('a store from before a move starts nothing on the old cell, and follows the newer copy', () => {
  const shop = new Shop();
  const [old] = shop.instances();
  shop.decide((state, context) => beginHold(state, 'restore', context));
  shop.holds('a', { generation: 0, kept: { copy: 'x', cause: 'set-aside', at: '2027-01-01T00:00:00Z' } });
  shop.report(old, 'completed', { stopped: true });
  expect(shop.status().services[0].placementError).toBe('the data of the volume shop/db/data is not on its cell');
  shop.holds('b', { generation: 7 });
  shop.decide(endHold);
  expect([shop.show(), shop.listed]).toEqual([['0 CLAIMED on b'], ['in-use on b', 'set-aside on a']]);
});

test('a moved volume whose folder is gone is not started empty, until it is removed', () => {
  const shop = new Shop();
  shop.move();
  shop.reachSwitch();
  shop.finishJob('b');
  shop.holds('a');
  shop.holds('b');
  shop.crash(shop.instances()[0]);
  expect([shop.show(), shop.listed]).toEqual([['0 UNCLAIMED'], ['missing on b']]);
  shop.ask(beginRemoval, { cell: 'b', copies: [{ id: ID }] });
  shop.finishJob('b');
  expect(shop.show()).toEqual([expect.stringMatching(/CLAIMED on/)]);
});

test('only a volume that is not in use is removed, and an app that comes back meanwhile waits for that', () => {
  const shop = new Shop();
  const remove = () => shop.ask(beginRemoval, { cell: 'a', copies: [{ id: ID }] });
  expect(remove().message).toBe('the volume shop/db/data is in use');
  shop.decide((state, context) => removeApp(state, 'shop', context));
  expect(remove().message).toBe('the volume shop/db/data is in use');
  shop.finishStopping();
  expect([shop.listed, remove().phase]).toEqual([['unused on a'], 'working']);
  shop.apply({ services: { db: DB } });
  expect(shop.show()).toEqual(['0 UNCLAIMED']);
  shop.finishJob('a');
  expect(shop.show()).toEqual([expect.stringMatching(/CLAIMED on/)]);
});

test('a drain moves volumes once there is room, and does not repeat a move that failed', () => {
  const shop = new Shop();
  const drain = (movesVolumes) =>
    shop.decide((state) => setDrain(state, 'a', movesVolumes && { force: false, movesVolumes }));
  const details = () => drainStatus(shop.state, 'a').items.map(({ status, detail }) => `${status}: ${detail}`);
  shop.lose('b');
  drain('first');
  expect(details()).toEqual(['blocked: no cell can take shop/db: the cell b is not connected']);
  shop.join('b', NEW);
  shop.pass(2);
  expect(details()).toEqual(['moving: move to b: copying while the service runs']);
  shop.transfer(transferEnded, { cause: 'no space', isFault: true });
  shop.pass(60);
  expect(details()).toEqual([expect.stringMatching(/^blocked: its move failed: no space/)]);
  drain('second');
  drain(undefined);
  expect(shop.operation.error).toBe('the drain of a was called off');
  shop.pass(1);
  drain('third');
  shop.reachSwitch();
  shop.finishJob('b');
  expect(details()).toEqual([]);
});
