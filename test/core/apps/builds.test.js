// When a build runs, where, and for how long its result is kept.
import { expect, test } from 'vitest';
import { CELL_FEATURES } from '../../../src/api/features.js';
import { cancelBuildsOf, finish } from '../../../src/core/apps/builds/phases.js';
import { builds } from '../../../src/core/apps/builds/records.js';
import { cellNeedsBuild, replaceResult } from '../../../src/core/apps/builds/results.js';
import { applyManifest } from '../../../src/core/apps/deploy/apply.js';
import { restart, rollBack } from '../../../src/core/apps/deploy/redeploy.js';
import { remove } from '../../../src/core/apps/deploy/remove.js';
import { scale } from '../../../src/core/apps/deploy/scale.js';
import { setSecret } from '../../../src/core/apps/deploy/secret-changes.js';
import { artifacts } from '../../../src/core/apps/artifacts.js';
import { unlinkCell } from '../../../src/core/cells/cells.js';
import { accept } from '../../../src/core/decision.js';
import { explain } from '../../../src/core/views/why.js';
import { withArtifacts } from '../../../src/manifest/manifest.js';
import { manifestOf, World } from '../../support/world.js';

const CELL = { schemes: ['docker'], features: CELL_FEATURES };
const made = { source: '.', build: { dockerfile: 'Dockerfile' } };
const web = { ...made, rollout: { watch: '0s' } };
const hex = (number) => number.toString(16).padStart(64, '0');

class Shop extends World {
  #results = 0;

  constructor(cells = { a: CELL }) {
    super({ cells });
  }

  /** `code` stands for the content of the source. */
  submit(fields = { services: { web } }, code = 1, options = {}) {
    if (!artifacts.get(this.state, hex(code)))
      this.decide((state) => accept([artifacts.put(state, hex(code), { blob: `blob-${code}`, bytes: 1 })]));
    const manifest = withArtifacts(manifestOf(fields), new Map([['.', hex(code)]]));
    const answer = this.ask((state, _, context) => applyManifest(state, manifest, context, 'admin', options));
    if (answer.type) throw new Error(answer.message);
    return this;
  }

  get builds() {
    return [...builds.all(this.state).values()];
  }

  get phases() {
    return this.builds.map(({ phase, cellId }) => (phase === 'building' ? `building on ${cellId}` : phase));
  }

  /** How many builds cells have been told to run. */
  get begun() {
    return new Set(this.effects.flatMap(({ order }) => order?.subject?.taskGuid ?? []).filter(this.#isBuild)).size;
  }

  #buildRuns = new Set();
  #isBuild = (guid) => {
    for (const { after } of this.changes) if (after?.inputs && after.run) this.#buildRuns.add(after.run);
    return this.#buildRuns.has(guid);
  };

  get last() {
    return this.status().revisions.at(-1);
  }

  /** The cells end their builds. */
  succeed(number) {
    for (const { run } of this.builds.filter(({ phase }) => phase === 'building')) {
      const digest = `sha256:${hex(number ?? ++this.#results)}`;
      const result = JSON.stringify({ digest, blobs: [digest], bytes: 1 });
      this.report(this.state.tasks.get(run), 'completed', { exitCode: 0, result });
    }
    return this;
  }

  /** Cells and the server do their part until the deploy is over. */
  finish() {
    for (let round = 0; round < 4; round++) {
      for (const build of this.succeed().builds.filter(({ phase }) => phase === 'storing'))
        this.decide((state, context) => finish(state, build, build.draft, context));
      for (const task of [...this.state.tasks.values()])
        if (task.cellId && !task.policy.build) this.endTask(task.taskGuid, 0);
      this.obey();
      this.pass(1);
    }
    return this;
  }

  /** The number of the result that the service or job was last told to run. */
  runsOn(name) {
    const { policy } = this.ordered.findLast(({ policy }) => policy.owner.name === name && !policy.build);
    return parseInt(policy.built.digest.slice(-4), 16);
  }

  missResult() {
    return this.decide((state, context) => replaceResult(state, this.builds[0].id, context)).value;
  }
}

test('a service, a worker and a migration share one build, and nothing starts before it is stored', () => {
  const shop = new Shop().submit({
    services: { web: { ...web, after: ['migrate'] }, worker: { ...web, command: 'work', env: { A: 'b' } } },
    jobs: { migrate: { ...made, command: 'migrate' } },
  });
  expect(shop.last.builds).toMatchObject([{ names: ['web', 'worker', 'migrate'], phase: 'building' }]);
  expect([shop.succeed().phases, shop.desired()]).toEqual([['storing'], []]);
  shop.finish();
  expect([shop.last.state, shop.begun, ...['web', 'worker', 'migrate'].map((name) => shop.runsOn(name))]).toEqual([
    'live',
    ...[1, 1, 1, 1],
  ]);
});

test.each([
  ['the same image leaves its service running', 1, true],
  ['another image replaces it', 2, false],
])('a changed source that builds %s', (_, result, isKept) => {
  const shop = new Shop().submit().finish();
  const running = () => shop.instances().map(({ processGuid }) => processGuid);
  const [before] = running();
  shop.submit({ services: { web } }, 2).succeed(result).finish();
  expect([shop.last.state, running().map((guid) => guid === before)]).toEqual(['live', [isKept]]);
});

const secretive = {
  ...web,
  build: { dockerfile: 'Dockerfile', args: { A: '${{ secrets.arg }}' }, secrets: { token: '${{ secrets.token }}' } },
};
const withBuild = (more) => ({ services: { web: { ...secretive, build: { ...secretive.build, ...more } } } });

test.each([
  ['a crash', 1, (shop) => shop.crash(shop.instances()[0])],
  ['a scale-up', 1, (shop) => shop.ask(scale, { service: 'web', instances: 2 })],
  ['a restart', 1, (shop) => shop.ask(restart, {})],
  ['a lost cell', 1, (shop) => (shop.join('b', CELL), shop.lose('a'), shop.pass(60))],
  ['a change of env', 1, (shop) => shop.submit({ services: { web: { ...secretive, env: { A: 'b' } } } })],
  ['a longer timeout', 1, (shop) => shop.submit(withBuild({ timeout: '1h' }))],
  ["a change of a mount's secret", 1, (shop) => shop.ask(setSecret, { name: 'token', value: '2' })],
  ["a change of an argument's secret", 2, (shop) => shop.ask(setSecret, { name: 'arg', value: '2' })],
  ['a change of the source', 2, (shop) => shop.submit(withBuild({}), 2)],
  ['another target', 2, (shop) => shop.submit(withBuild({ target: 'other' }))],
  ['apply --pull', 2, (shop) => shop.submit(withBuild({}), 1, { images: { pull: true } })],
])('after %s, build %i runs', (_, number, act) => {
  const shop = new Shop();
  for (const name of ['arg', 'token']) shop.ask(setSecret, { name, value: '1' });
  shop.submit(withBuild({})).finish().restart();
  act(shop);
  expect([shop.finish().runsOn('web'), shop.begun, shop.last.state]).toEqual([number, number, 'live']);
  expect(shop.show()).toContainEqual(expect.stringMatching(/^0 RUNNING on .$/));
});

test('a rollback, and an apply of the earlier source, build nothing', () => {
  const shop = new Shop().submit().finish().submit(undefined, 2).finish();
  shop.ask(rollBack, {});
  expect(shop.finish().runsOn('web')).toBe(1);
  expect([shop.submit(undefined, 2).finish().runsOn('web'), shop.begun]).toEqual([2, 2]);
});

test('a failed build fails the deploy with its last lines, stops nothing, and is tried again by the next apply', () => {
  const shop = new Shop().submit().finish().submit(undefined, 2);
  const outcome = { failed: true, reason: 'BUILD: Exited with status 2', exitCode: 2, lastLines: ['no such package'] };
  shop.report(shop.state.tasks.get(shop.builds[1].run), 'completed', outcome);
  expect(shop.last).toMatchObject({
    state: 'failed',
    reason: 'the build of web failed: it exited with status 2',
    builds: [{ lastLines: ['no such package'] }],
  });
  expect([shop.desired(), shop.show()]).toEqual([['web@1×1'], ['0 RUNNING on a']]);
  expect(shop.submit(undefined, 2).finish().last.state).toBe('live');
});

test("a long build does not use up the deploy's deadline", () => {
  const shop = new Shop().submit().finish().submit(undefined, 2);
  for (let minute = 0; minute < 20; minute++) shop.pass(60);
  expect(shop.finish().last.state).toBe('live');
});

const targets = (...names) => ({
  services: Object.fromEntries(names.map((target) => [target, { ...web, build: { ...web.build, target } }])),
});

test('each cell runs one build at a time, and the rest queue', () => {
  const shop = new Shop({ a: CELL, b: CELL }).submit(targets('one', 'two', 'three'));
  expect(shop.phases.sort()).toEqual(['building on a', 'building on b', 'queued']);
  expect(shop.last.builds.at(-1).reason).toBe('every cell that could run it is busy with a build');
  expect([shop.finish().last.state, shop.begun]).toEqual(['live', 3]);
});

test('a build goes back to the cell that has the cache', () => {
  const shop = new Shop({ a: CELL }).submit().finish();
  shop.join('b', CELL);
  expect(shop.submit(undefined, 2).phases).toEqual(['done', 'building on a']);
});

test('it waits for a cell with buildah, and why says so', () => {
  const shop = new Shop({ a: { ...CELL, features: CELL_FEATURES.filter((name) => name !== 'buildah') } }).submit();
  expect(JSON.stringify(explain(shop.state, 'shop/web', shop.nowNs))).toContain('lacks buildah');
  shop.join('b', CELL);
  expect(shop.phases).toEqual(['building on b']);
});

test('a cancel stops the running and the queued builds, and fails the deploy', () => {
  const shop = new Shop().submit(targets('one', 'two'));
  shop.takeOrders();
  expect(shop.ask((state, { app }, context) => cancelBuildsOf(state, app, context))).toBe(2);
  expect([shop.phases, shop.takeOrders(), shop.last.state]).toEqual([
    ['cancelled', 'cancelled'],
    ['a: stop'],
    'failed',
  ]);
});

test('a newer apply keeps the build that it needs too, and cancels one that it does not', () => {
  const shop = new Shop().submit().submit({ services: { web: { ...web, env: { A: 'b' } } } });
  expect([shop.phases, shop.begun]).toEqual([['building on a'], 1]);
  expect(shop.submit(undefined, 2).phases).toEqual(['cancelled', 'building on a']);
});

test.each(['building on a', 'storing'])('a build that is %s goes on after a failover', (phase) => {
  const shop = new Shop().submit();
  if (phase === 'storing') shop.succeed();
  shop.restart(20);
  expect(shop.phases).toEqual([phase]);
  expect([shop.finish().last.state, shop.begun]).toEqual(['live', 1]);
});

test.each(['building', 'storing'])('a build whose cell is lost while it is %s begins again on another', (phase) => {
  const shop = new Shop().submit();
  shop.join('b', CELL);
  if (phase === 'storing') shop.succeed();
  shop.lose('a');
  shop.pass(60);
  expect(shop.phases).toEqual(['building on b']);
  expect(shop.finish().last.state).toBe('live');
});

test('a build that takes three cells down is given up', () => {
  const shop = new Shop({ a: CELL, b: CELL, c: CELL, d: CELL }).submit();
  for (let attempt = 0; attempt < 3; attempt++) {
    shop.lose(shop.builds[0].cellId);
    shop.pass(60);
  }
  expect([shop.last.state, shop.last.reason]).toEqual(['failed', expect.stringContaining('cut short 3 times')]);
});

test('a build is kept for as long as a kept revision uses it', () => {
  const shop = new Shop().submit().finish();
  const [{ id }] = shop.builds;
  const edit = (V) => shop.submit({ services: { web: { ...web, env: { V: `${V}` } } } }, 2).finish();
  for (let count = 0; count < 9; count++) edit(count);
  expect(shop.builds.map((build) => build.id === id)).toEqual([true, false]);
  expect(edit(9).builds.map((build) => build.id === id)).toEqual([false]);
  shop.decide((state, context) => remove(state, 'shop', context));
  expect(shop.finish().builds).toEqual([]);
});

test('failed deploys do not cost the live revision its build', () => {
  const shop = new Shop().submit().finish();
  for (let code = 2; code < 15; code++) shop.submit(undefined, code).endTask(shop.builds.at(-1).run, 1);
  shop.crash(shop.instances()[0]);
  expect(shop.finish().runsOn('web')).toBe(1);
});

test('only a cell with work that runs a result may fetch it', () => {
  const shop = new Shop().submit().finish();
  shop.join('b', CELL);
  expect(['a', 'b'].map((id) => cellNeedsBuild(shop.state, id, shop.builds[0].id))).toEqual([true, false]);
});

test('a result is built again only once no cell can have a copy, and the timeline says so', () => {
  const shop = new Shop({ a: CELL, b: CELL }).submit().finish();
  shop.decide((state) => unlinkCell(state, 'b'));
  expect([shop.missResult().what, shop.phases]).toEqual([expect.stringContaining('the cell b'), ['done']]);
  shop.lose('b');
  expect([shop.missResult().what, shop.phases]).toEqual([expect.stringContaining('no copy'), ['building on a']]);
  expect(shop.last.builds).toMatchObject([{ isRebuild: true }]);
  expect(JSON.stringify(shop.events())).toMatch(/no copy/);
  shop.finish().crash(shop.instances()[0]);
  expect([shop.finish().runsOn('web'), shop.last.number]).toEqual([2, 1]);
});

test('if that fails, it is not tried again for a minute', () => {
  const shop = new Shop().submit().finish();
  shop.missResult();
  shop.endTask(shop.builds[0].run, 1);
  expect([shop.missResult().state, shop.last.state]).toEqual(['failed', 'live']);
  shop.pass(60);
  expect([shop.missResult().state, shop.phases]).toEqual(['waiting', ['building on a']]);
});

test('an apply that changes only env after a rebuild of one service leaves the other running', () => {
  const fields = (A) => ({ services: { web: { ...web, env: { A } }, worker: web } });
  const shop = new Shop().submit(fields('1')).finish();
  shop.missResult();
  expect(shop.finish().submit(fields('2')).finish().desired()).toEqual(['web@2×1', 'worker@1×1']);
});
