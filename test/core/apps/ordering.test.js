import { expect, test } from 'vitest';
import { restart, rollBack } from '../../../src/core/apps/deploy/redeploy.js';
import { apps } from '../../../src/core/apps/records.js';
import { withDone } from '../../../src/core/apps/rollout/steps.js';
import { deployStatusOf } from '../../../src/core/apps/views/rollout-status.js';
import { oneCell } from '../../support/world.js';

const shop = (version, job) => ({
  services: { db: { command: 'db', port: 80 }, web: { command: version, port: 80, after: ['migrate'] } },
  jobs: { migrate: { command: version, after: ['db'], ...job }, report: { command: 'report' } },
});
const endMigration = (world, exitCode) =>
  world.endTask(world.runs('migrate').findLast(({ state }) => state === 'running').id, exitCode);
const states = (world) => world.runs().map(({ state }) => state);

function liveWorld() {
  const world = oneCell();
  world.apply(shop('v1'));
  world.obey();
  endMigration(world, 0);
  world.obey();
  return world;
}

test('a migration runs once, between the database and the service, across restarts', () => {
  const world = oneCell();
  world.apply(shop('v1'));
  expect(world.status()).toMatchObject({
    deploy: { jobs: [{ name: 'migrate', waitingFor: 'db' }] },
    services: [{ name: 'db' }, { rollout: { phase: 'waiting', waitingFor: 'migrate' } }],
  });
  for (const step of [() => world.start(), () => endMigration(world, 0), () => world.start()]) {
    world.restart();
    step();
  }
  world.apply(shop('v1'));
  expect(world.ordered.map(({ policy }) => policy.owner.name)).toEqual(['db', 'migrate', 'web']);
  expect([world.status().state, world.runs()]).toMatchObject(['healthy', [{ trigger: 'deploy', revision: 1 }]]);
});

test('its failure stops the deploy, and leaves the old revision untouched', () => {
  const world = liveWorld();
  const before = world.instances();
  world.apply(shop('v2'));
  endMigration(world, 3);
  expect(world.instances()).toEqual(before);
  const run = world.runs().at(-1);
  expect(run.lastLines).toEqual(['done']);
  expect(world.status().revisions[1]).toMatchObject({
    state: 'failed',
    reason: 'the job migrate failed: status 3',
    run: run.id,
  });
});

test('it is retried, and may take longer than the deadline', () => {
  const world = liveWorld();
  world.apply(shop('v2', { retries: 1 }));
  world.pass(3600);
  endMigration(world, 3);
  world.pass(1);
  endMigration(world, 0);
  world.rollOut();
  expect([world.status().revision, states(world)]).toEqual([2, ['succeeded', 'failed', 'succeeded']]);
});

test("a superseded deploy's migration finishes before the next begins", () => {
  const world = liveWorld();
  world.apply(shop('v2', { retries: 5 }));
  world.apply(shop('v3'));
  expect(states(world)).toEqual(['succeeded', 'running']);
  expect(world.status().deploy.jobs).toEqual([{ name: 'migrate', waitingFor: 'its earlier run to end' }]);
  endMigration(world, 1);
  expect(world.runs().slice(1)).toMatchObject([{ state: 'failed' }, { state: 'running', revision: 3 }]);
});

test('a first migration is not said to wait for an earlier run, in the moment before it starts', () => {
  const world = oneCell();
  world.apply(shop('v1'));
  const { jobs } = deployStatusOf(world.state, withDone(apps.get(world.state, 'shop'), ['db']));
  expect(jobs).toEqual([{ name: 'migrate', waitingFor: 'the deploy' }]);
});

test('one that never found room is cancelled with its deploy', () => {
  const world = liveWorld();
  world.apply(shop('v2', { memory: '9GB' }));
  world.pass(601);
  expect([states(world), world.status().revisions[1].reason]).toEqual([
    ['succeeded', 'cancelled'],
    expect.stringContaining('waited for migrate'),
  ]);
});

test('neither a restart nor a rollback runs it', () => {
  const world = liveWorld();
  for (const decide of [restart, rollBack]) {
    world.ask(decide);
    world.rollOut();
  }
  expect([world.status().revision, states(world)]).toEqual([3, ['succeeded']]);
});

test('a job with on_deploy runs once in each revision, though no service comes after it', () => {
  const world = oneCell();
  const seeded = {
    services: { db: { command: 'db', port: 80 } },
    jobs: { migrate: { command: 'seed', after: 'db', on_deploy: true } },
  };
  world.apply(seeded);
  world.obey();
  expect([world.status().revisions[0].state, states(world)]).toEqual(['deploying', ['running']]);
  endMigration(world, 0);
  world.apply(seeded);
  expect([world.status().state, states(world)]).toEqual(['healthy', ['succeeded']]);
});
