// Which objects may be deleted. The test plays the server's worker.
import { expect, test } from 'vitest';
import { applyManifest } from '../../../src/core/apps/deploy/apply.js';
import { restart, rollBack } from '../../../src/core/apps/deploy/redeploy.js';
import { removeWithResources } from '../../../src/core/apps/deploy/remove.js';
import { setSecret } from '../../../src/core/apps/deploy/secret-changes.js';
import { announceDelete, deletable } from '../../../src/core/apps/resources/deletion.js';
import { endDeploy, isOvertaken } from '../../../src/core/apps/resources/deploy.js';
import { asksFor, isSameObject } from '../../../src/core/apps/resources/objects.js';
import { resourceDeploys, resourcesOf } from '../../../src/core/apps/resources/records.js';
import { announceChange, moveResources, recordResource } from '../../../src/core/apps/resources/steps.js';
import { manifestOf, oneCell } from '../../support/world.js';

const draft = (name, values, { config = {}, type = 'x_db', identity, ...more } = {}) => ({
  ...{ app: 'shop', name, type, dependsOn: [], written: [], stage: 'ready' },
  provider: { name: type.split('_')[0], config },
  object: values && { values, identity },
  ...more,
});
const [ID, FILE] = [{ id: 'a' }, { type: 'local_file' }];
const at = (config) => [ID, { config }];

test.for([
  ['one id', [ID], [{ id: 'a', name: 'renamed', owner: 'other' }], true],
  ['two ids', [ID], [{ id: 'b' }], false],
  ['two types', [ID], [ID, { type: 'x_policy' }], false],
  ['two logins', at({ host: 'db', username: 'a' }), at({ host: 'db', username: 'b' }), true],
  ['two spellings of a host', at({ host: 'localhost', port: '5432' }), at({ host: '127.0.0.1' }), true],
  ['two hosts', at({ host: 'staging' }), at({ host: 'production' }), false],
  ['two endpoints', at({ endpoints: [{ s3: 'a' }] }), at({ endpoints: [{ s3: 'b' }] }), false],
  ['two accounts', [{ id: 'a', arn: '1:a' }], [{ id: 'a', arn: '2:a' }], false],
  ['two passwords', [{ id: 'none', result: 'a' }], [{ id: 'none', result: 'b' }], false],
  ['one name and no id', [{ name: 'a', size: 1 }], [{ name: 'a', size: 2 }], true],
  ['one identity and no id', [{ size: 1 }, { identity: 'i' }], [{ size: 2 }, { identity: 'i' }], true],
  ['one file', [{ id: '1', filename: '/a//b' }, FILE], [{ id: '2', filename: '/a/b' }, FILE], true],
  ['one content', [{ id: '1', filename: '/a' }, FILE], [{ id: '1', filename: '/b' }, FILE], false],
  ["two apps' folders", [{ filename: 'a' }, FILE], [{ filename: 'a' }, { ...FILE, app: 'other' }], false],
])('%s', ([, one, other, isSame]) => {
  const [first, second] = [draft('one', ...one), draft('other', ...other)];
  expect([isSameObject(first, second), isSameObject(second, first)]).toEqual([isSame, isSame]);
});

test.for([
  [{ name: 'sales', database: 'shop', owner: 'other' }, true],
  [{ name: 'sales' }, true],
  [{ database: 'shop' }, false],
  [{ name: 'sales', database: 'bank' }, false],
  [{ name: 'stock', database: 'shop' }, false],
])('whether a plan of %j asks for shop.sales: %s', ([planned, isAsking]) => {
  const holder = draft('old', { id: 'shop.sales', name: 'sales', database: 'shop', owner: 'sales' });
  expect(asksFor(draft('new', null, { planned }), holder)).toBe(isAsking);
});

function shop() {
  const world = oneCell();
  const deploy = () => resourceDeploys.get(world.state, 'shop');
  const rollOut = () => (world.obey(), world.pass(60), world.obey());
  return {
    world,
    deploy,
    rollOut,
    record: (...args) => world.decide((state, context) => recordResource(state, draft(...args), context)),
    apply(resources, confirmed, { web, versions, images } = {}) {
      const manifest = manifestOf({ services: { web: { command: 'serve', ...web } }, resources });
      return world.decide((state, context) =>
        applyManifest(state, manifest, context, 'admin', { consent: { confirmed, versions }, images }),
      );
    },
    finish() {
      world.decide((state) => endDeploy(state, 'shop', deploy().id, undefined));
      rollOut();
    },
    due: () => deletable(world.state, 'shop').map(({ name }) => name),
    /** Whether the provider would now be asked to delete it. */
    deletes: (name) => !!world.decide((state, context) => announceDelete(state, 'shop', name, context)).value,
  };
}
const DB = { type: 'x_db' };

test('of two resources with one object, the last to go deletes it', () => {
  const { record, apply, finish, deletes } = shop();
  apply({ a: DB, b: DB });
  for (const name of ['a', 'b']) record(name, ID);
  finish();
  apply({}, ['a', 'b']);
  finish();
  expect([deletes('a'), deletes('b')]).toEqual([false, true]);
});

test('a delete waits for a creation under the same name, and no creation begins during that delete', () => {
  const { world, deploy, record, apply, finish, due, deletes } = shop();
  const making = { stage: 'creating', planned: { name: 'a' } };
  apply({ a: DB });
  record('a', { id: 'a', name: 'a' });
  finish();
  apply({}, ['a']);
  finish();
  record('b', null, { ...making, app: 'other' });
  expect(due()).toEqual([]);
  record('b', { id: 'b' }, { app: 'other' });
  expect(deletes('a')).toBe(true);
  apply({ c: DB });
  const announced = world.decide((state, context) =>
    announceChange(state, deploy().id, draft('c', null, making), context),
  );
  expect(announced.error.message).toContain('shop/a has the same object and is deleting it');
});

test('protection outlasts a rollback to before it, and comes back with a rollback to it', () => {
  const { world, record, apply, finish, rollOut, due } = shop();
  apply({ a: DB });
  record('a', ID);
  finish();
  apply({ a: { ...DB, protect: 'true' } });
  finish();
  world.ask(rollBack, { revision: 1 });
  rollOut();
  expect(apply({}, ['a']).error.message).toContain('a is protected');
  expect(world.ask(removeWithResources, { deleteResources: true }).message).toContain('a is protected');

  apply({ a: { ...DB, protect: 'false' } });
  record('a', ID);
  finish();
  apply({}, ['a']);
  finish();
  expect(due()).toEqual(['a']);
  world.ask(rollBack, { revision: 2 });
  rollOut();
  expect(apply({}, ['a']).error.message).toContain('a is protected');
});

test('after a move and a rollback, a new secret neither deletes nor makes the object again', () => {
  const { world, deploy, record, apply, finish, rollOut } = shop();
  const db = { ...DB, with: { key: '${{ secrets.key }}' } };
  const move = () => world.decide((state) => moveResources(state, 'shop', deploy().id));
  const records = () =>
    resourcesOf(world.state, 'shop').map(({ name, unwanted, protect }) => [name, unwanted, protect]);
  world.ask(setSecret, { name: 'key', value: 'one' });
  apply({ a: db });
  record('a', ID);
  finish();
  apply({ b: { ...db, moved_from: 'a', protect: 'true' }, extra: DB });
  move();
  record('b', ID, { protect: true });
  record('extra', { id: 'extra' });
  finish();
  world.ask(rollBack, { revision: 1 });
  rollOut();
  world.ask(setSecret, { name: 'key', value: 'two' });
  move();
  expect(deploy().declarations.resources).toMatchObject([{ name: 'a', protect: true }]);
  expect(records()).toEqual([
    ['a', undefined, true],
    ['extra', undefined, undefined],
  ]);
});

test('an apply stops the work in progress, and a new secret or a restart does not', () => {
  const { world, deploy, apply, finish } = shop();
  const resources = { a: { ...DB, with: { key: '${{ secrets.key }}' } } };
  world.ask(setSecret, { name: 'key', value: 'one' });
  apply(resources);
  const { id } = deploy();
  const stops = () => [isOvertaken(world.state, 'shop', id), isOvertaken(world.state, 'shop', undefined)];
  world.ask(setSecret, { name: 'key', value: 'two' });
  expect(stops()).toEqual([false, false]);
  apply({ ...resources, more: DB });
  expect(stops()).toEqual([true, true]);
  finish();
  world.ask(restart, {});
  expect(stops()[1]).toBe(false);
});

test('a rollback calls off the delete of what its revision declares, even one that has begun', () => {
  const { world, record, apply, finish, rollOut, due, deletes } = shop();
  apply({ a: DB, b: DB });
  for (const id of ['a', 'b']) record(id, { id });
  finish();
  apply({}, ['a', 'b']);
  finish();
  expect([deletes('a'), isOvertaken(world.state, 'shop', undefined)]).toEqual([true, false]);
  world.ask(rollBack, { revision: 1 });
  expect(isOvertaken(world.state, 'shop', undefined)).toBe(true);
  world.ask(rollBack, { revision: 2 });
  rollOut();
  expect(due()).toEqual([]);
});

test.for([
  ['the same manifest', [], {}, { revision: 1, stops: false }],
  ['a new yes', ['a'], {}, { revision: 2, stops: false }],
  ['a pull', [], { images: { pull: true } }, { revision: 2, stops: false }],
  ['a newer provider', [], { versions: { x: '2.0.0' } }, { revision: 2, stops: false }],
  ['more instances', [], { web: { instances: 3 } }, { revision: 2, stops: false }],
  ['another command', [], { web: { command: 'other' } }, { revision: 2, stops: true }],
])('an apply during a creation, with %s', ([, confirmed, more, wanted]) => {
  const { world, deploy, record, apply } = shop();
  apply({ a: DB });
  const { id } = deploy();
  record('a', null, { stage: 'creating', planned: {} });
  const { revision } = apply({ a: DB }, confirmed, more).value;
  expect({ revision, stops: isOvertaken(world.state, 'shop', id) }).toEqual(wanted);
});

test("what holds another app's protected object is not deleted", () => {
  const { world, record, apply, finish, due } = shop();
  const inner = (database, protect) =>
    record('data', { id: 'gold', database }, { app: 'other', type: 'x_schema', protect });
  apply({ a: { type: 'x_database' } });
  record('a', ID, { type: 'x_database' });
  finish();
  inner('a', true);
  const removal = removeWithResources(world.state, { app: 'shop', deleteResources: true }, {});
  for (const { error } of [apply({}, ['a']), removal]) expect(error.message).toContain('a holds other/data');
  inner('b', true);
  apply({}, ['a']);
  finish();
  expect(due()).toEqual(['a']);
  inner('a', true);
  expect(due()).toEqual([]);
});

test.for(['failed', 'interrupted'])('a resource that is %s is on the timeline once', (stage) => {
  const { world, record, apply } = shop();
  apply({ a: DB });
  record('a', null, { stage: 'creating' });
  record('a', null, { stage, problem: 'no room' });
  const events = world.events().filter(({ type }) => type.startsWith('resource-'));
  expect(events).toMatchObject([{ type: `resource-${stage}`, level: 'problem', cause: 'no room' }]);
});
