import { expect, test } from 'vitest';
import { setDrain } from '../../../src/core/moves/drain.js';
import { removeCell } from '../../../src/core/moves/removal.js';
import { envOf, World } from '../../support/world.js';
import { copiesOf, deploy, joinRouter, loseRouter, service, shownIn, unlink } from './support.js';

const client = (of) => service({ instances: 2, env: { PEER: `\${{ services.${of}.host }}` } });
const SERVICES = { db: service({ volumes: { data: 'data' } }), web: client('db'), other: service() };

/** The database is on `a` and the rest on `b`, and then `a` is given up. */
function movedDatabase() {
  const world = new World({ cells: { a: { address: '10.0.0.1' } } });
  deploy(world, SERVICES);
  world.join('b', { address: '10.0.0.2' });
  world.decide((state) => setDrain(state, 'a', { force: true }));
  world.obey();
  unlink(world, 'a');
  expect(envOf(world.orderOf('web')).PEER).toBe('10.0.0.1');
  world.decide((state, context) => removeCell(state, 'a', context));
  world.pass(1);
  return world;
}

function finish(world) {
  for (let round = 0; round < 5; round++) {
    world.obey();
    world.pass(3);
  }
}

test('the clients of a database that has moved are replaced once it is up, and nothing else is', () => {
  const world = movedDatabase();
  const [other] = copiesOf(world, 'other');
  expect(shownIn(world)).toContain('address-outdated shop/web');
  world.restart();
  expect(world.status().revisions).toHaveLength(1);
  finish(world);
  expect(world.status()).toMatchObject({ state: 'healthy', revision: 2, problems: [] });
  expect(world.status().revisions[1]).toMatchObject({ cause: 'the address of db changed', changed: ['web'] });
  expect(envOf(world.orderOf('web')).PEER).toBe('10.0.0.2');
  expect(copiesOf(world, 'other')).toEqual([other]);
  expect(world.apply({ services: SERVICES }).revision).toBe(2);
});

test('an apply of the same manifest replaces them too', () => {
  expect(movedDatabase().apply({ services: SERVICES })).toMatchObject({
    revision: 2,
    cause: 'the address of db changed',
  });
});

test('a roll that fails is not repeated, and stays a problem', () => {
  const world = movedDatabase();
  world.start();
  world.crash(copiesOf(world, 'web').find(({ state }) => state === 'CLAIMED'));
  world.restart();
  finish(world);
  expect(world.status().revisions.map(({ state }) => state)).toEqual(['live', 'failed']);
  expect(shownIn(world)).toEqual(['address-outdated shop/web', 'deploy-failed shop/web']);
  deploy(world, SERVICES);
  expect(shownIn(world)).toEqual([]);
});

test('clients follow the private address to another router, but only when theirs is lost and another is there', () => {
  const world = new World({ cells: { a: {} } });
  joinRouter(world, 'first', '10.0.0.1');
  deploy(world, { api: service(), web: client('api') });
  world.pass(1);
  joinRouter(world, 'second', '10.0.0.2');
  loseRouter(world, 'second');
  loseRouter(world, 'first');
  expect(world.status().revisions).toHaveLength(1);
  joinRouter(world, 'second', '10.0.0.2');
  finish(world);
  expect(envOf(world.orderOf('web')).PEER).toBe('10.0.0.2');
  joinRouter(world, 'first', '10.0.0.1');
  expect(world.status()).toMatchObject({ state: 'healthy', revision: 2 });
});

test('a database that is given its own address, and clients that wait for it, are deployed once', () => {
  const world = new World({ cells: { a: {} } });
  const services = { db: SERVICES.db, web: service({ after: ['db'] }), worker: service() };
  deploy(world, services, { env: { DB: '${{ services.db.host }}' } });
  finish(world);
  expect(world.status()).toMatchObject({ state: 'healthy', revisions: [{ number: 1 }], problems: [] });
});
