// When certificates are ordered, on a clock that the test moves.
import { expect, test } from 'vitest';
import { LETS_ENCRYPT } from '../../../src/api/certificates.js';
import { ROUTER_FEATURES } from '../../../src/api/features.js';
import { setSecret } from '../../../src/core/apps/deploy/secret-changes.js';
import { advanceOrder, completeOrder, failOrder, retryingOrders } from '../../../src/core/certificates/orders.js';
import { hostCertificates } from '../../../src/core/certificates/records.js';
import { accept } from '../../../src/core/decision.js';
import { RouterFeed } from '../../../src/core/links/router-feed.js';
import { registerRouter } from '../../../src/core/routing/routers.js';
import { settingOf, settings } from '../../../src/core/settings/settings.js';
import { isoTime } from '../../../src/core/time.js';
import { oneCell } from '../../support/world.js';
import { deploy, joinRouter, problemsIn, service, shownIn } from './support.js';

const [HOUR, DAY] = [3600, 86_400];
const REFUSAL = { type: 'dns', cause: 'NXDOMAIN looking up A for shop.test' };

function shop({ route = 'https://shop.test', router = true } = {}) {
  const world = oneCell();
  const record = () => hostCertificates.get(world.state, 'shop.test');
  const name = () => ({ host: 'shop.test', id: record().order.id });
  const description = {
    name: 'r',
    internalHost: '10.0.0.5',
    httpPort: 80,
    tlsPort: 443,
    features: [...ROUTER_FEATURES],
  };
  const link = () => world.decide((state, context) => registerRouter(state, description, context));
  const set = (key, value) => world.decide((state) => accept([settings.put(state, key, { value, updatedAt: '' })]));
  const fail = (miss = REFUSAL) => world.decide((state, context) => failOrder(state, name(), miss, context));
  function issue() {
    const life = { startsAt: isoTime(world.nowNs), endsAt: isoTime(world.nowNs + BigInt(90 * DAY) * 10n ** 9n) };
    world.decide((state, context) => completeOrder(state, name(), { pem: 'the pem', ...life }, context));
  }
  /** Fails every order for so many minutes, and gives the minutes at which there was one. */
  function failFor(minutes, { miss, meanwhile } = {}) {
    return Array.from({ length: minutes }, (_, minute) => minute).filter(() => {
      meanwhile?.();
      const ordered = record().order !== undefined;
      if (ordered) fail(miss);
      world.pass(60);
      return ordered;
    });
  }
  const applyAgain = () => world.decide((state) => retryingOrders(state, accept(), 'shop'));
  if (router) link();
  set('acme.email', 'ops@shop.test');
  deploy(world, { web: service({ routes: [route] }) });
  return { world, record, link, set, fail, issue, failFor, applyAgain };
}

test('the default CA is Let’s Encrypt, for all but tests', () => {
  const { world, record } = shop();
  expect([settingOf(world.state, 'acme.directory'), record().order.issuer]).toEqual([
    LETS_ENCRYPT,
    'https://127.0.0.1:1/',
  ]);
});

test('refusals are tried again ever more rarely', () => {
  expect(shop().failFor(24 * 60)).toEqual([0, 10, 30, 70, 150, 310, 630, 990, 1350]);
});

test('however often users apply, the CA refuses at most four times an hour', () => {
  const { failFor, applyAgain } = shop();
  expect(failFor(120, { meanwhile: applyAgain })).toEqual([0, 1, 2, 3, 60, 61, 62, 63]);
});

test('nothing shortens the wait that the CA asks for', () => {
  const { failFor, applyAgain } = shop();
  const miss = { type: 'rateLimited', cause: 'too many', retryAfterMs: 3 * HOUR * 1000 };
  expect(failFor(240, { miss, meanwhile: applyAgain })).toEqual([0, 180]);
});

test('a renewal begins with a third of the life left, after a failover too, and the old one serves while it fails', () => {
  const { world, record, link, issue, fail } = shop();
  issue();
  world.pass(60 * DAY - 60);
  expect([record().order, shownIn(world)]).toEqual([undefined, []]);
  world.restart(120);
  link();
  fail();
  expect(problemsIn(world)).toMatchObject([
    {
      type: 'certificate-unrenewed',
      degrades: false,
      cause: `The CA says: ${REFUSAL.cause}`,
      remedy: expect.stringMatching('in DNS'),
    },
  ]);
  expect(new RouterFeed(world.state).nextUpdate(world.state).changes.certificates).toMatchObject([{ pem: 'the pem' }]);
  world.pass(30 * DAY);
  expect(shownIn(world)).toEqual(['certificate-missing shop/web']);
  issue();
  expect(shownIn(world)).toEqual([]);
});

test('another CA is asked at once, and a route that comes back finds its certificate', () => {
  const { world, record, set, issue } = shop();
  issue();
  set('acme.directory', 'https://ca.test/dir');
  expect(record()).toMatchObject({ issued: { pem: 'the pem' }, order: { issuer: 'https://ca.test/dir' } });
  issue();
  for (const routes of [[], ['https://shop.test']]) deploy(world, { web: service({ routes }) });
  expect(record().order).toBeUndefined();
  deploy(world, { web: service({}) });
  world.pass(91 * DAY);
  expect(record()).toBeUndefined();
});

test.each([{}, { command: 'newer' }])(
  'a route that gives up its secret serves that until the order is done, with %o',
  (more) => {
    const { world, issue } = shop({ route: 'shop.test' });
    const served = () => new RouterFeed(world.state).nextUpdate(world.state).changes.certificates.map(({ pem }) => pem);
    const value = '-----BEGIN CERTIFICATE-----\n-----BEGIN PRIVATE KEY-----';
    world.ask(setSecret, { name: 'own', value });
    deploy(world, { web: service({ routes: [{ host: 'shop.test', tls: 'own' }] }) });
    deploy(world, { web: service({ routes: ['https://shop.test'], ...more }) });
    expect(served()).toEqual([value]);
    issue();
    expect(served()).toEqual(['the pem']);
  },
);

test('a router of the first release starts no order, and is named as too old', () => {
  const { world, record } = shop({ router: false });
  joinRouter(world, 'old', '10.0.0.6');
  expect([record().order, shownIn(world)]).toEqual([
    undefined,
    ['certificate-missing shop/web', 'router-outdated shop/web'],
  ]);
});

test('routers keep the challenge of an order that the CA gave no verdict on', () => {
  const { world, record, fail } = shop();
  const name = { host: 'shop.test', id: record().order.id };
  world.decide((state) => advanceOrder(state, name, { phase: 'validating', challenge: 'token.print' }));
  fail({ type: 'unavailable', cause: 'the CA does not answer' });
  const { certificates } = new RouterFeed(world.state).nextUpdate(world.state).changes;
  expect([record().order, certificates]).toMatchObject([undefined, [{ challenge: 'token.print' }]]);
});

test('a router does not count as holding a challenge before it has been told of the route', () => {
  const { world } = shop({ route: 'http://shop.test' });
  const feed = new RouterFeed(world.state);
  const confirm = () => feed.applied(feed.nextUpdate(world.state).serial, []);
  confirm();
  const known = world.changes.length;
  deploy(world, { web: service({ routes: ['https://shop.test'] }) });
  for (const change of world.changes.slice(known)) feed.notice(change);
  expect(feed.holds('_cluster/shop.test')).toBe(false);
  confirm();
  expect(feed.holds('_cluster/shop.test')).toBe(true);
});
