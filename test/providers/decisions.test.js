// Which pin each new revision gets. The test plays the server's worker.
import { expect, test } from 'vitest';
import { applyManifest } from '../../src/core/apps/deploy/apply.js';
import { restart, rollBack } from '../../src/core/apps/deploy/redeploy.js';
import { apps } from '../../src/core/apps/records.js';
import { endDeploy, stampOf } from '../../src/core/apps/resources/deploy.js';
import { providerPins, providerPinsOf, recordPins } from '../../src/core/apps/resources/provider-pins.js';
import { resourceDeploys, resourcesOf } from '../../src/core/apps/resources/records.js';
import { recordResource } from '../../src/core/apps/resources/steps.js';
import { manifestOf, oneCell } from '../support/world.js';

const pinOf = (version) => ({ source: 'a.test/b/x', version, platform: 'linux_amd64', checksum: version, others: [] });

function shop() {
  const world = oneCell();
  const rollOut = () => (world.obey(), world.pass(60), world.obey());
  const id = () => resourceDeploys.get(world.state, 'shop').id;
  return {
    world,
    id,
    apply(provider, consent) {
      const providers = { x: { source: 'a.test/b/x', ...provider } };
      const manifest = manifestOf({
        services: { web: { command: 'serve' } },
        providers,
        resources: { db: { type: 'x_db' } },
      });
      world.decide((state, context) => applyManifest(state, manifest, context, 'admin', { consent }));
    },
    finish(version, failure) {
      const provider = { name: 'x', config: {}, package: pinOf(version) };
      const draft = {
        app: 'shop',
        name: 'db',
        type: 'x_db',
        provider,
        object: { values: {} },
        dependsOn: [],
        written: [],
      };
      world.decide((state) => recordPins(state, 'shop', id(), new Map([['x', provider.package]])));
      if (!failure) world.decide((state, context) => recordResource(state, { ...draft, stage: 'ready' }, context));
      world.decide((state) => endDeploy(state, 'shop', id(), failure));
      rollOut();
    },
    again: (how) => (world.decide((state, context) => how(state, { app: 'shop' }, context)), rollOut()),
    pinned: () =>
      providerPinsOf(world.state, 'shop', apps.get(world.state, 'shop').revisions.at(-1).number).get('x')?.version,
  };
}

function upgraded(failure) {
  const app = shop();
  app.apply({ version: '~> 1.0' });
  app.finish('1.0.0');
  app.apply({ version: '>= 1.0' });
  app.finish('1.1.0', failure);
  return app;
}

test('an apply goes on from the last pin, as its plan did, and drops that of another source', () => {
  const { apply, pinned } = upgraded();
  apply({ version: '~> 1.0' });
  expect(pinned()).toBe('1.1.0');
  apply({ source: 'a.test/other/x' });
  expect(pinned()).toBeUndefined();
});

test("a restart after a failed upgrade has the live revision's pin", () => {
  const { again, pinned } = upgraded('it failed');
  again(restart);
  expect(pinned()).toBe('1.0.0');
});

test("a rollback has its target's pin, and an apply that no provider is asked about has the resources'", () => {
  const { world, apply, again, pinned } = upgraded();
  again(rollBack);
  expect(pinned()).toBe('1.0.0');
  apply({ version: '1.1.0' }, { settled: stampOf(resourcesOf(world.state, 'shop')) });
  expect(pinned()).toBe('1.1.0');
});

test('a deploy that was superseded pins nothing, and pins go with their revisions', () => {
  const { world, id, apply, again } = upgraded();
  const old = id();
  apply({ version: '< 2' });
  expect(recordPins(world.state, 'shop', old, new Map()).ok).toBe(false);
  for (let round = 0; round < 12; round++) again(rollBack);
  expect(providerPins.all(world.state).size).toBe(apps.get(world.state, 'shop').revisions.length);
});
