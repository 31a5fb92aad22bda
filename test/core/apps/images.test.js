// Which image each revision runs.
import { expect, test } from 'vitest';
import { CELL_FEATURES } from '../../../src/api/features.js';
import { applyManifest } from '../../../src/core/apps/deploy/apply.js';
import { restart, rollBack } from '../../../src/core/apps/deploy/redeploy.js';
import { remove } from '../../../src/core/apps/deploy/remove.js';
import { scale } from '../../../src/core/apps/deploy/scale.js';
import { setSecret } from '../../../src/core/apps/deploy/secret-changes.js';
import { dueLookUps, endLookUp } from '../../../src/core/apps/images/look-ups.js';
import { imagePins } from '../../../src/core/apps/images/pins.js';
import { planManifest } from '../../../src/core/apps/views/plan.js';
import { accept } from '../../../src/core/decision.js';
import { manifestOf, World } from '../../support/world.js';

const CELL = { schemes: ['docker'], features: CELL_FEATURES };
const web = { image: 'web:main', port: 80, rollout: { watch: '0s' } };
const found = (letter, more) => ({
  digest: `sha256:${letter.repeat(64)}`,
  volumes: [],
  folder: '',
  hasHealthCheck: false,
  ...more,
});

/** A cluster whose registry gives `answer` for every tag. */
class Shop extends World {
  answer = found('a');
  asked = 0;

  constructor(cells = { c1: CELL }) {
    super({ cells });
  }

  /** Lets the cells answer and obey until the deploy is over. */
  finish() {
    for (let round = 0; round < 4; round++) {
      for (const lookUp of dueLookUps(this.state)) {
        this.asked += Number(lookUp.isAnswerable);
        this.decide((state) => endLookUp(state, lookUp, lookUp.isAnswerable ? this.answer : undefined));
      }
      for (const task of [...this.state.tasks.values()]) if (task.cellId) this.endTask(task.taskGuid, 0);
      this.obey();
      this.pass(1);
    }
    return this;
  }

  deploy(fields, images) {
    this.ask((state, _, context) => applyManifest(state, manifestOf(fields), context, 'admin', { images }));
    return this.finish();
  }

  /** The first letter of the digest that the service or job was last told to run, or else its tag. */
  runsOn(name) {
    return this.orderOf(name).rootFs.replace(/.*#(?:sha256:(.).*|(.*))/, '$1$2');
  }

  get last() {
    return this.status().revisions.at(-1);
  }
}

function deployed(fields = { services: { web } }) {
  const shop = new Shop();
  shop.ask(setSecret, { name: 'key', value: '1' });
  shop.deploy(fields);
  return Object.assign(shop, { answer: found('b'), asked: 0 });
}

const keyed = { ...web, env: { KEY: '${{ secrets.key }}' } };

test.each([
  ['a crash', 'a', (shop) => shop.crash(shop.instances()[0])],
  ['a scale-up', 'a', (shop) => shop.ask(scale, { service: 'web', instances: 2 })],
  ["a secret's change", 'a', (shop) => shop.ask(setSecret, { name: 'key', value: '2' })],
  ['an apply with more instances', 'a', (shop) => shop.deploy({ services: { web: { ...keyed, instances: 2 } } })],
  ['an apply that changes the service', 'b', (shop) => shop.deploy({ services: { web } })],
  ['a restart', 'b', (shop) => shop.ask(restart, {})],
  ['a restart of the service', 'b', (shop) => shop.ask(restart, { service: 'web' })],
  ['apply --pull', 'b', (shop) => shop.deploy({ services: { web: keyed } }, { pull: true })],
])('after the tag has moved from a to b, %s starts %s', (_, letter, act) => {
  const shop = deployed({ services: { web: keyed } });
  shop.restart();
  shop.takeOrders();
  act(shop);
  expect([shop.finish().runsOn('web'), shop.asked, shop.last.state]).toEqual([letter, Number(letter === 'b'), 'live']);
});

test('a rollback goes to the older image, where an unchanged apply leaves it', () => {
  const shop = deployed().deploy({ services: { web } }, { pull: true });
  shop.ask(rollBack, {});
  shop.finish().deploy({ services: { web } });
  expect([shop.runsOn('web'), shop.desired(), shop.asked]).toEqual(['a', ['web@3×1'], 1]);
});

test('a pull that finds the same image restarts nothing', () => {
  const shop = deployed();
  shop.answer = found('a');
  expect(shop.deploy({ services: { web } }, { pull: true }).desired()).toEqual(['web@1×1']);
});

test('a migration gets the image of the service that changed, and another service keeps its own', () => {
  const fields = (V) => ({
    services: { web: { ...web, env: { V }, after: ['migrate'] }, worker: web },
    jobs: { migrate: { image: 'web:main' } },
  });
  const shop = deployed(fields('1')).deploy(fields('2'));
  expect(['web', 'migrate', 'worker'].map((name) => shop.runsOn(name))).toEqual(['b', 'b', 'a']);
  expect(shop.asked).toBe(1);
});

test('the fetch before a service with a volume stops is of the digest that will run', () => {
  const fields = { services: { web: { ...web, volumes: { data: '/data' } } } };
  const shop = deployed(fields);
  shop.takeOrders();
  shop.deploy(fields, { pull: true });
  expect(shop.ordered.map(({ $typeName, rootFs }) => [$typeName, rootFs])).toEqual(
    ['TaskDefinition', 'DesiredLRP'].map((type) => [`skep.bbs.${type}`, `docker:///web#${found('b').digest}`]),
  );
});

test('when the registry refuses, a known tag keeps its digest with a warning, and a new one stops nothing', () => {
  const shop = deployed();
  shop.answer = { fault: 'the token has expired' };
  shop.ask(restart, {});
  expect([shop.finish().runsOn('web'), shop.desired()]).toEqual(['a', ['web@2×1']]);
  expect(shop.last.images[0].warnings).toEqual([expect.stringMatching(/stays at sha256:a{12},.*has expired/)]);

  shop.takeOrders();
  shop.deploy({ services: { web: { ...web, image: 'web:typo' } } });
  expect(shop.last).toMatchObject({ state: 'failed', reason: 'web cannot pull web:typo: the token has expired' });
  expect(shop.takeOrders()).toEqual([]);
});

test('a plan foresees the failure of a deploy whose image is missing, and only that', () => {
  const shop = deployed();
  function obstaclesTo(image) {
    const manifest = manifestOf({ services: { web: { ...web, image } } });
    const answers = { get: () => ({ fault: 'no such tag' }) };
    return planManifest(shop.state, manifest, shop.context, { pull: true, answers }).obstacles;
  }
  expect(['web:typo', 'web:main'].map(obstaclesTo)).toEqual([['web cannot pull web:typo: no such tag'], []]);
});

test("a tmpfs on an image's volume says that its data may go", () => {
  const shop = new Shop();
  shop.answer = found('a', { volumes: ['/data'] });
  shop.deploy({ services: { web, cache: { ...web, tmpfs: ['/data'] } } });
  const warned = shop.last.images.filter(({ warnings }) => warnings.length > 0);
  expect(warned.map(({ name }) => name)).toEqual(['web']);
});

test('what the first release deployed runs on by its tag, until its service changes', () => {
  const shop = deployed({ services: { web, db: web } });
  shop.decide((state) => accept([imagePins.put(state, 'shop/1', undefined)]));
  shop.restart();
  shop.deploy({ services: { web, db: web } });
  expect([shop.last.number, shop.asked]).toEqual([1, 0]);
  shop.deploy({ services: { web: { ...web, env: { V: '2' } }, db: web } });
  expect([shop.desired(), shop.runsOn('web')]).toEqual([['db@1×1', 'web@2×1'], 'b']);
});

test('with only cells of the first release a deploy goes by the tag, which a newer cell pins without a restart', () => {
  const shop = new Shop({ old: { schemes: ['docker'] } }).deploy({ services: { web } });
  expect([shop.runsOn('web'), shop.last.state]).toEqual(['main', 'live']);
  shop.join('new', CELL);
  shop.finish().deploy({ services: { web: { ...web, instances: 2 } } });
  expect([shop.runsOn('web'), shop.desired()]).toEqual(['a', ['web@1×2']]);
});

test('a deploy does not wait for the answer of a cell that is lost', () => {
  const shop = deployed();
  shop.ask(restart, {});
  expect(shop.status().deploy.waitingFor).toBe('the registry of web:main');
  shop.lose('c1');
  shop.finish().join('c2', CELL);
  expect([shop.finish().runsOn('web'), shop.last.state]).toEqual(['a', 'live']);
});

test.each([
  [{}, 1],
  [{ volumes: { data: '/var/lib/postgresql/data' } }, 1],
  [{ volumes: { data: '/var/lib/postgresql/' } }, 0],
  [{ volumes: { data: '/var/lib' } }, 0],
  [{ volumes: { data: 'postgresql' }, workdir: '/var/lib' }, 0],
])('a VOLUME at /var/lib/postgresql with %j: %i warnings', (keys, count) => {
  const shop = new Shop();
  shop.answer = found('a', { volumes: ['/var/lib/postgresql'] });
  expect(shop.deploy({ services: { web: { ...web, ...keys } } }).last.images[0].warnings).toHaveLength(count);
});

test('pins go with their revisions', () => {
  const shop = deployed();
  shop.decide((state, context) => remove(state, 'shop', context));
  expect(imagePins.all(shop.state).size).toBe(0);
});
