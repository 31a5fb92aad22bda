import fc from '../../support/seeded.js';
import { expect, test } from 'vitest';
import { remove } from '../../../src/core/apps/deploy/remove.js';
import { scale } from '../../../src/core/apps/deploy/scale.js';
import { apps, crashes, revisions } from '../../../src/core/apps/records.js';
import { removeLrp } from '../../../src/core/lrps/desired.js';
import { validate } from '../../../src/model/index.js';
import { oneCell } from '../../support/world.js';

const web = (command, fields) => ({ services: { web: { command, port: 80, instances: 2, ...fields } } });
const states = (world) => world.status().revisions.map(({ state }) => state);

function liveWorld(manifest = web('v1')) {
  const world = oneCell();
  world.apply(manifest);
  world.start();
  return world;
}

test('an old instance goes for each new one that is healthy, across a restart', () => {
  const world = liveWorld();
  expect(world.apply(web('v2'))).toMatchObject({ revision: 2, changes: [{ name: 'web', change: 'changed' }] });
  world.start([world.instances().find(({ state }) => state === 'CLAIMED')]);
  world.restart(5);
  expect(world.desired()).toEqual(['web@1×1', 'web@2×2']);
  expect(world.status()).toMatchObject({ state: 'deploying', services: [{ healthy: 1, starting: 1, previous: 1 }] });
  world.start();
  expect([world.desired(), states(world)]).toEqual([['web@2×2'], ['replaced', 'live']]);
  world.finishStopping();
  expect(world.status()).toMatchObject({ state: 'healthy', services: [{ healthy: 2, stopping: 0 }] });
});

test('the same manifest writes nothing, and another number of instances restarts nothing', () => {
  const world = liveWorld();
  const [written, running] = [world.changes.length, world.instances()];
  expect(world.apply(web('v1')).changes).toMatchObject([{ change: 'unchanged' }]);
  expect(world.changes.length).toBe(written);
  expect(world.apply(web('v1', { instances: 3 }))).toMatchObject({ revision: 1, changes: [{ change: 'scaled' }] });
  expect(world.instances()).toEqual([...running, expect.objectContaining({ index: 2 })]);
});

test('a crash withdraws the new revision of every service, and says why', () => {
  const both = (command) => ({ services: { ...web(command).services, api: { command, port: 80 } } });
  const world = liveWorld(both('v1'));
  world.apply(both('v2'));
  const [api, ...webs] = world.instances().filter(({ state }) => state === 'CLAIMED');
  world.start(webs);
  world.pass(5);
  world.crash(api);
  expect(world.desired()).toEqual(['api@1×1', 'web@1×2', 'web@2×1']);
  world.obey();
  expect(world.desired()).toEqual(['api@1×1', 'web@1×2']);
  expect(world.status().revisions[1]).toMatchObject({ crash: { service: 'api', exitCode: 7, lastLines: ['boom'] } });
  world.apply(both('v1'));
  expect([world.desired(), states(world)]).toEqual([
    ['api@1×1', 'web@1×2'],
    ['replaced', 'failed', 'live'],
  ]);
});

test.each([
  { crashes: false, want: ['live'] },
  { crashes: true, want: ['failed'] },
])('a service without a check must stay up for a while (crashes: $crashes)', ({ crashes, want }) => {
  const world = liveWorld({ services: { worker: { command: 'work' } } });
  world.pass(1);
  expect(states(world)).toEqual(['deploying']);
  if (crashes) world.crash(world.instances()[0]);
  world.pass(1.5);
  expect(states(world)).toEqual(want);
});

test('a later apply supersedes one that is deploying', () => {
  const world = liveWorld();
  world.apply(web('v2'));
  world.apply(web('v3'));
  expect([world.desired(), states(world)]).toEqual([
    ['web@1×2', 'web@3×1'],
    ['live', 'superseded', 'deploying'],
  ]);
});

test('a service that does not fit says why, and waits', () => {
  const world = liveWorld(web('v1', { memory: '600MB' }));
  expect(world.status().services).toMatchObject([{ waiting: 1, placementError: 'insufficient resources: memory' }]);
  world.decide((state, context) => scale(state, { app: 'shop', service: 'web', instances: 1 }, context));
  expect(world.status().state).toBe('healthy');
});

test('ten revisions are kept, and always the live one', () => {
  const world = liveWorld();
  for (let number = 2; number <= 15; number++) world.apply(web(`v${number}`));
  expect(world.status().revisions.map(({ number }) => number)).toEqual([1, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);
  expect(revisions.all(world.state).size).toBe(11);
});

test('an LRP that is removed through the BBS API comes back', () => {
  const world = liveWorld();
  world.decide((state, context) => removeLrp(state, world.status().services[0].processGuid, context));
  expect(world.desired()).toEqual(['web@1×2']);
});

test("instances that start and crash do not rewrite the app's document", () => {
  const world = liveWorld(web('v1', { instances: 1200 }));
  world.crash(world.instances()[0]);
  expect(world.changes.filter((change) => apps.owns(change)).length).toBeLessThan(10);
  expect(world.status().services).toMatchObject([{ healthy: 1199, lastCrash: { exitCode: 7 } }]);
});

test('what an app desires is valid in the BBS', () => {
  const world = liveWorld(web('v1', { build: 'make', health: { command: 'true' }, files: { a: 'b' } }));
  world.apply(web('v2', { health: { http: '/' } }));
  expect([...world.state.desired.values()].map(({ message }) => validate('DesiredLRP', message))).toEqual([
    undefined,
    undefined,
  ]);
});

test('events tell the story of a deploy', () => {
  const world = liveWorld(web('v1', { instances: 1 }));
  expect(world.events().map(({ type, app }) => `${type} ${app}`)).toEqual([
    'cell-present undefined',
    ...['deploy-started', 'lrp-desired', 'instance-starting', 'instance-running', 'deploy-succeeded'].map(
      (type) => `${type} shop`,
    ),
  ]);
});

test('whatever happens, a live service is never without its LRP, and a removal leaves nothing', () => {
  const service = fc.record({
    command: fc.constantFrom('a', 'b'),
    port: fc.constantFrom(80, undefined),
    instances: fc.nat(2),
  });
  const step = fc.oneof(
    fc
      .record({ web: service, api: service }, { requiredKeys: ['web'] })
      .map((services) => (world) => world.apply({ services })),
    fc.nat(9).map((at) => (world) => world.instances()[at] && world.crash(world.instances()[at])),
    fc.constantFrom(
      (world) => world.start(),
      (world) => world.pass(3),
      (world) => world.restart(),
      (world) => world.finishStopping(),
      (world) => world.decide((state, context) => remove(state, 'shop', context)),
    ),
  );
  fc.assert(
    fc.property(fc.array(step, { maxLength: 30, size: 'max' }), (steps) => {
      const world = oneCell();
      for (const take of steps) {
        take(world);
        const live = revisions.get(world.state, `shop/${world.status()?.revision}`)?.services ?? [];
        const commands = [...world.state.desired.values()].map(
          ({ policy, message }) => `${policy.owner.name} ${message.action.runAction.args}`,
        );
        expect(commands).toEqual(
          expect.arrayContaining(live.map(({ name, spec }) => `${name} ${spec.command.slice(1)}`)),
        );
      }
      world.decide((state, context) => remove(state, 'shop', context));
      world.finishStopping();
      const left = [apps, revisions, crashes].map((table) => table.all(world.state));
      expect([...left, world.state.desired, world.state.processes].map(({ size }) => size)).toEqual([0, 0, 0, 0, 0]);
    }),
  );
});
