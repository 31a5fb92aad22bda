// The core's side of resources. The test plays the server's worker.
import { expect, test } from 'vitest';
import { applyManifest } from '../../src/core/apps/deploy/apply.js';
import { rollBack } from '../../src/core/apps/deploy/redeploy.js';
import { removeWithResources } from '../../src/core/apps/deploy/remove.js';
import { setSecret } from '../../src/core/apps/deploy/secret-changes.js';
import { beginRun } from '../../src/core/apps/jobs/runs.js';
import { deletable } from '../../src/core/apps/resources/deletion.js';
import { endDeploy, flagInterrupted, stampOf } from '../../src/core/apps/resources/deploy.js';
import { resourceDeploys, resourcesOf } from '../../src/core/apps/resources/records.js';
import { announceChange, dropResource, recordResource } from '../../src/core/apps/resources/steps.js';
import { beginHold } from '../../src/core/hold/hold.js';
import { envOf, manifestOf, oneCell } from '../support/world.js';

const env = { DB: '${{ resources.db.hosts.0 }}' };
const WITH_DB = {
  services: { web: { command: 'serve', env } },
  jobs: { report: { command: 'report', env } },
  resources: { db: { type: 'x_db' } },
};
const WITHOUT_DB = { services: { web: { command: 'serve' } } };

const draft = (host, stage = 'ready') => ({
  app: 'shop',
  name: 'db',
  type: 'x_db',
  provider: { name: 'x', config: {} },
  object: { values: { hosts: [host] } },
  dependsOn: [],
  written: [],
  stage,
});

const apply = (world, fields, consent) =>
  world.decide((state, context) => applyManifest(state, manifestOf(fields), context, 'admin', { consent }));
const deployOf = (world) => resourceDeploys.get(world.state, 'shop');
const dueIn = (world) => deletable(world.state, 'shop').map(({ name }) => name);

/** An instance without a health check counts once it has run for a while. */
function rollOut(world) {
  world.obey();
  world.pass(60);
  world.obey();
}

function finish(world, host) {
  if (host) world.decide((state, context) => recordResource(state, draft(host), context));
  world.decide((state) => endDeploy(state, 'shop', deployOf(world).id, undefined));
  rollOut(world);
}

function deployed() {
  const world = oneCell();
  apply(world, WITH_DB);
  finish(world, 'first');
  return world;
}

test('a plan that found nothing to do spares a revision, unless a resource has changed since', () => {
  const world = deployed();
  const settled = stampOf(resourcesOf(world.state, 'shop'));
  expect(apply(world, WITH_DB, { settled }).value.revision).toBe(1);
  world.pass(1);
  world.decide((state, context) => recordResource(state, draft('second'), context));
  expect([apply(world, WITH_DB, { settled }).value.revision, deployOf(world).state]).toEqual([2, 'pending']);
});

test('a new value rolls the services that use it, and the history names them', () => {
  const world = deployed();
  apply(world, WITH_DB);
  finish(world, 'second');
  expect([world.desired(), world.status().revisions.at(-1).changed]).toEqual([['web@2×1'], ['web']]);
});

test('a rollback gets a resource as it is now, and is refused once that is deleted', () => {
  const world = deployed();
  apply(world, { ...WITH_DB, env: { NEW: 'yes' } });
  finish(world, 'second');
  world.ask(rollBack, { revision: 1 });
  rollOut(world);
  expect(world.status().revisions.at(-1)).toMatchObject({ state: 'live', changed: ['web', 'report'] });
  expect(world.ordered.map(envOf)).toEqual([{ DB: 'first' }, { DB: 'second', NEW: 'yes' }, { DB: 'second' }]);

  apply(world, WITHOUT_DB, { confirmed: ['db'] });
  finish(world);
  world.decide((state) => dropResource(state, draft(), 'deleted'));
  expect(world.ask(rollBack, { revision: 1 }).message).toBe('there is no value for resources.db.hosts.0');
});

test('nothing is deleted unconfirmed, under a run, after a failed rollout or in a hold', () => {
  const world = deployed();
  expect(apply(world, WITHOUT_DB).error.message).toContain('would delete db');
  expect(world.ask(removeWithResources, {}).message).toContain('would delete db');
  world.ask(beginRun, { id: 'run', name: 'report' });

  apply(world, WITHOUT_DB, { confirmed: ['db'] });
  world.decide((state) => endDeploy(state, 'shop', deployOf(world).id, undefined));
  world.crash(world.instances().find(({ state }) => state === 'CLAIMED'));
  world.obey();
  expect([world.status().revision, dueIn(world)]).toEqual([1, []]);

  apply(world, WITHOUT_DB);
  rollOut(world);
  expect([world.status().revision, dueIn(world)]).toEqual([3, []]);
  world.endTask('run', 0);
  expect(dueIn(world)).toEqual(['db']);
  world.decide((state, context) => beginHold(state, 'restore', context));
  expect(dueIn(world)).toEqual([]);
});

test('no change is announced for a superseded deploy or in a hold', () => {
  const world = oneCell();
  const announce = (id) => world.decide((state, context) => announceChange(state, id, draft('a', 'creating'), context));
  apply(world, WITH_DB);
  const { id } = deployOf(world);
  apply(world, { ...WITH_DB, env: { CHANGED: 'yes' } });
  expect(announce(id).error.message).toBe('the deploy has ended');
  world.decide((state, context) => beginHold(state, 'restore', context));
  expect(announce(deployOf(world).id).error.message).toContain('skep resume');
});

test('a restart between two steps lets the deploy go on, and one within a step fails it', () => {
  const world = oneCell();
  world.ask(setSecret, { name: 'key', value: 'one' });
  apply(world, { ...WITH_DB, env: { KEY: '${{ secrets.key }}' } });
  world.restart();
  world.decide(flagInterrupted);
  expect(world.status().deploy.waitingFor).toBe('its resources');
  world.decide((state, context) => announceChange(state, deployOf(world).id, draft('a', 'creating'), context));
  world.restart();
  world.decide(flagInterrupted);
  expect(world.status().revisions).toMatchObject([{ state: 'failed', reason: expect.stringContaining('changing db') }]);

  world.ask(setSecret, { name: 'key', value: 'two' });
  expect(deployOf(world).state).toBe('pending');
});
