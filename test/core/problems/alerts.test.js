import { expect, test } from 'vitest';
import { lookoutDuties } from '../../../src/core/alerts/lookouts.js';
import { noteDelivery, waitingIn } from '../../../src/core/alerts/outbox.js';
import { setSetting, unsetSetting } from '../../../src/core/settings/changes.js';
import { oneCell, twoCells, World } from '../../support/world.js';
import { copiesOf, deploy, live, service, unlink } from './support.js';

function alerting(world) {
  world.decide((state, context) => setSetting(state, { key: 'alerts.webhook', value: 'http://127.0.0.1:9' }, context));
  return world;
}

/** Takes the messages out of the outbox. */
function sent(world) {
  return waitingIn(world.state).map(([done, { body }]) => {
    world.decide((state) => noteDelivery(state, { done }));
    return JSON.parse(body);
  });
}

const briefly = (messages) => messages.map(({ state, kind, subject }) => `${state} ${kind} ${subject}`);
const rejoin = (world, id) =>
  world.join(
    id,
    {},
    { containers: [...world.state.ledger(id).instances].map((copy) => world.reportOf(copy, 'running')) },
  );

test("two linked cells look out for the server, and the one on the server's machine only if need be", () => {
  const able = (address) => ({ address, features: ['lookout'] });
  const world = new World({ cells: { a: able('own'), b: { address: 'old' }, c: able('other'), d: able('other') } });
  const duties = () => [...lookoutDuties(world.state, (address) => address === 'own')];
  const waits = () => duties().map(([id, { afterMs }]) => `${id} after ${afterMs / 1000} s`);
  expect(duties()).toEqual([]);
  alerting(world);
  expect(waits()).toEqual(['c after 20 s', 'd after 300 s']);
  unlink(world, 'c');
  expect(waits()).toEqual(['d after 20 s', 'a after 300 s']);
});

test('a short break of a link is not posted', () => {
  const world = alerting(oneCell());
  deploy(world, { web: service() });
  unlink(world, 'c1');
  live(world, 8);
  rejoin(world, 'c1');
  live(world, 60);
  expect(sent(world)).toEqual([]);
});

test('a lost cell and all that follows from it is one message, and its return another, whatever the servers do', () => {
  const world = alerting(twoCells());
  deploy(world, {
    db: service({ volumes: { data: 'data' }, memory: '10MB' }),
    web: service({ instances: 2, memory: '900MB' }),
  });
  const { cellId } = copiesOf(world, 'db')[0];
  unlink(world, cellId);
  live(world, 10);
  world.lose(cellId);
  live(world, 6);
  world.restart();
  live(world, 300);
  const [opened, ...more] = sent(world);
  expect([opened, more]).toMatchObject([{ state: 'open', kind: 'cell-lost', severity: 'critical', cellId }, []]);
  expect(opened.related.map(({ subject }) => subject)).toEqual(['shop/db', 'shop/web']);
  expect(opened.text).toMatch(/^Critical: cell \w is lost\nCause: .+\nTo fix: .+\nAlso: shop\/db .+\nAlso: shop\/web /);
  expect(opened).not.toHaveProperty('type');

  rejoin(world, cellId);
  live(world, 4);
  world.obey();
  world.restart();
  live(world, 300);
  expect(sent(world)).toMatchObject([{ state: 'resolved', id: opened.id, related: [{}, {}] }]);
});

test.each([2, 20, 100])(
  'an instance that crashes every %i s is one message, and one more when that ends',
  (seconds) => {
    const world = alerting(oneCell());
    deploy(world, { web: service() });
    for (let crash = 0; crash < 8; crash++) {
      world.crash(world.copies()[0]);
      while (world.copies()[0].state === 'CRASHED') live(world, 1);
      world.obey();
      live(world, seconds);
    }
    expect(briefly(sent(world))).toEqual(['open crashing shop/web']);
    live(world, 400);
    expect(briefly(sent(world))).toEqual(['resolved crashing shop/web']);
  },
);

test.each([
  { seconds: 5, most: 1 },
  { seconds: 40, most: 3 },
])('a link that comes and goes every $seconds s is at most $most messages', ({ seconds, most }) => {
  const world = alerting(oneCell());
  for (let round = 0; round < 10; round++) {
    unlink(world, 'c1');
    live(world, seconds);
    rejoin(world, 'c1');
    live(world, seconds);
  }
  expect(sent(world)).toHaveLength(most);
});

test('a service that was partly down is posted again when all of it is', () => {
  const world = alerting(oneCell());
  deploy(world, { web: service({ instances: 2 }) });
  const severities = world.copies().map((copy) => {
    world.report(copy, 'running', { routable: false });
    live(world, 20);
    return sent(world).map(({ severity }) => severity);
  });
  expect(severities).toEqual([['warning'], ['critical']]);
});

test('a failed scheduled run is posted at once, and a job that goes on failing once an hour', () => {
  const world = alerting(oneCell());
  world.apply({ jobs: { report: { command: 'report', schedule: '*/20 * * * *' } } });
  const run = (exitCode) => {
    world.pass(1200);
    world.endTask(world.runs('report').at(-1).id, exitCode);
    return briefly(sent(world));
  };
  const open = ['open job-failed shop/report'];
  expect([1, 1, 1, 1, 0].map(run)).toEqual([open, [], [], open, []]);
  live(world, 16);
  expect(briefly(sent(world))).toEqual(['resolved job-failed shop/report']);
});

test("each failed deploy is posted at once, with a workload's words made harmless and its output left out", () => {
  const world = alerting(oneCell());
  deploy(world, { web: service() });
  for (const command of ['broken', 'still broken']) {
    world.apply({ services: { web: service({ command }) } });
    const copy = world.copies().find(({ state }) => state === 'CLAIMED');
    world.report(copy, 'completed', { failed: true, reason: '<!channel> @here [a](b)', lastLines: ['private'] });
    world.obey();
    const [message, ...more] = sent(world);
    expect([message, more]).toMatchObject([{ kind: 'deploy-failed', text: expect.stringContaining('shop/web') }, []]);
    expect(message.text).not.toMatch(/<!|@here|\]\(/);
    expect(JSON.stringify(message)).not.toContain('private');
  }
});

test('a webhook that is set late hears of what is open, and unsetting it drops what waits', () => {
  const world = oneCell();
  world.lose('c1');
  live(world, 60);
  expect(sent(world)).toEqual([]);
  live(alerting(world), 16);
  expect(waitingIn(world.state)).toHaveLength(1);
  world.decide((state) => unsetSetting(state, 'alerts.webhook'));
  expect(sent(world)).toEqual([]);
});
