// Whatever a deploy changed comes back when it fails or is rolled back.
import { expect, test } from 'vitest';
import { rollBack } from '../../../src/core/apps/deploy/redeploy.js';
import { scale } from '../../../src/core/apps/deploy/scale.js';
import { setSecret } from '../../../src/core/apps/deploy/secret-changes.js';
import { apps } from '../../../src/core/apps/records.js';
import { envOf, oneCell } from '../../support/world.js';

const service = (command, fields) => ({ command, port: 80, ...fields, rollout: { watch: 0, ...fields?.rollout } });
const shop = (instances, api, web) => ({ services: { web: service('web', { instances, ...web }), api: service(api) } });

function live(manifest) {
  const world = oneCell();
  world.apply(manifest);
  world.obey();
  return world;
}

function crashNewApi(world) {
  world.crash(world.instances().find(({ processGuid, state }) => processGuid.includes('api') && state === 'CLAIMED'));
  world.obey();
}

test.each([
  { name: 'fewer instances', deploys: [shop(2, 'bad')] },
  { name: 'more instances', deploys: [shop(15, 'bad')] },
  { name: 'no instances', deploys: [shop(0, 'bad')] },
  { name: 'another surge', deploys: [shop(10, 'bad', { rollout: { surge: 0 } })] },
  { name: 'a number that a second apply changed', deploys: [shop(10, 'bad'), shop(2, 'bad')] },
  { name: 'a number from a superseded deploy', deploys: [shop(2, 'bad'), shop(3, 'worse')] },
  { name: 'a number, and then its command', deploys: [shop(2, 'bad'), shop(2, 'bad', { command: 'new' })] },
])('a failed deploy takes back $name of a service that did not fail', ({ deploys }) => {
  const world = live(shop(10, 'good'));
  const { lrps } = apps.get(world.state, 'shop');
  for (const manifest of deploys) world.apply(manifest);
  world.finishStopping();
  crashNewApi(world);
  expect([world.status().state, world.desired()]).toEqual(['healthy', ['api@1×1', 'web@1×10']]);
  expect(apps.get(world.state, 'shop').lrps).toEqual(lrps);
});

test('a rollback in mid-deploy takes the number back too', () => {
  const world = live(shop(10, 'good'));
  world.apply(shop(2, 'slow'));
  world.ask(rollBack);
  world.obey();
  expect(world.desired()).toEqual(['api@1×1', 'web@1×10']);
});

test('a scaling during a deploy holds if that fails, and a number that went live holds when the next one does', () => {
  const world = live(shop(10, 'good'));
  world.apply(shop(2, 'bad'));
  world.ask(scale, { service: 'web', instances: 4 });
  crashNewApi(world);
  expect(world.desired()).toEqual(['api@1×1', 'web@1×4']);
  world.apply(shop(2, 'better'));
  world.obey();
  world.apply(shop(2, 'bad'));
  crashNewApi(world);
  expect(world.desired()).toEqual(['api@3×1', 'web@1×2']);
});

test('a rollback gives a service with volumes one instance, and the way back gives the other its own number', () => {
  const world = live({ services: { db: service('db', { volumes: { data: 'data' } }) } });
  world.apply({ services: { db: service('db', { instances: 3 }) } });
  world.obey();
  world.ask(rollBack);
  world.obey();
  expect([world.status().state, world.desired()]).toEqual(['healthy', ['db@3×1']]);
  world.ask(rollBack);
  world.obey();
  expect([world.status().state, world.desired()]).toEqual(['healthy', ['db@4×3']]);
});

test.each([
  { currentSecrets: undefined, want: ['old', ['password']] },
  { currentSecrets: true, want: ['new', []] },
])('a rollback with currentSecrets $currentSecrets after a password has changed', ({ currentSecrets, want }) => {
  const world = oneCell();
  const env = { PASSWORD: '${{ secrets.password }}', KEY: '${{ secrets.key }}' };
  for (const name of ['password', 'key']) world.ask(setSecret, { name, value: 'old' });
  for (const command of ['v1', 'v2']) {
    world.apply({ services: { web: service(command, { env }) } });
    world.obey();
  }
  world.ask(setSecret, { name: 'password', value: 'new' });
  world.obey();
  const { olderSecrets } = world.ask(rollBack, { revision: 1, currentSecrets });
  expect([envOf(world.orderOf('web')).PASSWORD, olderSecrets]).toEqual(want);
});
