import { expect, test } from 'vitest';
import { listProblems as endpoint } from '../../../src/api/problems.js';
import { scale } from '../../../src/core/apps/deploy/scale.js';
import { setSecret } from '../../../src/core/apps/deploy/secret-changes.js';
import { beginRun } from '../../../src/core/apps/jobs/runs.js';
import { noteClock } from '../../../src/core/cells/clocks.js';
import { noteCondition } from '../../../src/core/cells/conditions.js';
import { SERVER_DISK, serverDisks } from '../../../src/core/server-disk.js';
import { ErrorStreaks } from '../../../src/core/routing/failing-requests.js';
import { accept } from '../../../src/core/decision.js';
import { setDrain } from '../../../src/core/moves/drain.js';
import { overviewOf } from '../../../src/core/overview/overview.js';
import { ProblemController } from '../../../src/core/problems/controller.js';
import { listProblems } from '../../../src/core/problems/list.js';
import { ReachController } from '../../../src/core/problems/reach-controller.js';
import { certificateFacts } from '../../../src/core/routing/certificate-facts.js';
import { forgetRouter } from '../../../src/core/routing/routers.js';
import { becomeActive, removeServer, seeStandbys, stepDown } from '../../../src/core/servers/servers.js';
import { isoTime } from '../../../src/core/time.js';
import { explain } from '../../../src/core/views/why.js';
import { setAside } from '../../../src/core/work-queue.js';
import fc from '../../support/seeded.js';
import { oneCell, twoCells, World } from '../../support/world.js';
import {
  copiesOf,
  deploy,
  joinRouter,
  loseRouter,
  problemsIn,
  routerSays,
  service,
  shownIn,
  unlink,
} from './support.js';

const DAY_S = 86_400;
const stateOf = (world) => world.status().state;

test('instances on cells without a link count nowhere as running, until the cells are back', () => {
  const world = new World({ cells: { a: {}, b: {}, c: {} } });
  deploy(world, { web: service({ instances: 9, memory: '10MB' }) });
  expect(shownIn(world)).toEqual([]);
  for (const id of ['a', 'b']) unlink(world, id);
  expect(shownIn(world)).toEqual([
    'cell-disconnected cell a',
    'cell-disconnected cell b',
    'instances-unreachable shop/web',
  ]);
  expect(world.status()).toMatchObject({ state: 'degraded', services: [{ healthy: 3 }] });
  expect(overviewOf(world.state).instances).toMatchObject({ running: 3, unreachable: 6 });
  expect(explain(world.state, 'shop', world.nowNs)).toMatchObject([{ running: 3 }]);
  world.restart();
  expect(world.status().services).toMatchObject([{ healthy: 3 }]);
  for (const id of ['a', 'b']) {
    const containers = [...world.state.ledger(id).instances].map((copy) => world.reportOf(copy, 'running'));
    world.join(id, {}, { containers });
  }
  expect([shownIn(world), stateOf(world)]).toEqual([[], 'healthy']);
});

test('a database on a lost cell is critical', () => {
  const world = twoCells();
  deploy(world, { db: service({ volumes: { data: 'data' } }) });
  const { cellId } = world.copies()[0];
  world.lose(cellId);
  expect(problemsIn(world)).toMatchObject([
    { type: 'cell-lost', cellId },
    { subject: 'shop/db', severity: 'critical', remedy: expect.stringContaining('the volumes are there') },
  ]);
});

test('one crash is over when the instance runs again; a loop lasts between attempts, and across a restart', () => {
  const world = oneCell();
  deploy(world, { web: service() });
  const crashAfter = (seconds) => {
    world.pass(seconds);
    world.crash(world.copies()[0]);
    world.obey();
  };
  crashAfter(60);
  expect([shownIn(world), stateOf(world)]).toEqual([[], 'healthy']);
  crashAfter(60);
  const loop = { type: 'crashing', severity: 'critical', message: 'is crashing; 1 of 1 running', lastLines: ['boom'] };
  world.pass(119);
  expect([problemsIn(world), stateOf(world)]).toMatchObject([[loop], 'degraded']);
  world.pass(2);
  expect([shownIn(world), stateOf(world)]).toEqual([[], 'healthy']);
  world.crash(world.copies()[0]);
  world.restart();
  expect(problemsIn(world)).toMatchObject([{ ...loop, message: 'is crashing; 0 of 1 running' }]);
});

test('a reboot after one crash is no loop', () => {
  const world = oneCell();
  deploy(world, { web: service() });
  world.crash(world.copies()[0]);
  world.obey();
  world.report(world.copies()[0], 'completed', { failed: true, reason: 'the machine restarted' });
  world.obey();
  expect([shownIn(world), stateOf(world)]).toEqual([[], 'healthy']);
});

test('an app is degraded while its route has no router, a router cannot connect, or a router cannot take its port', () => {
  const world = oneCell();
  deploy(world, { web: service({ instances: 2, routes: ['shop.test', { tcp: 5432 }] }) });
  expect([shownIn(world), stateOf(world)]).toEqual([['no-router shop/web'], 'degraded']);
  world.joinRouter();
  expect([shownIn(world), stateOf(world)]).toEqual([[], 'healthy']);

  const [{ processGuid: guid, index, instanceGuid: id }] = world.copies();
  routerSays(world, { unreachable: [{ guid, index, id, address: '127.0.0.1:61000', cause: 'timed out' }] });
  expect(problemsIn(world)).toMatchObject([{ cause: 'The router r cannot connect to 127.0.0.1:61000: timed out.' }]);
  expect(world.status()).toMatchObject({ state: 'degraded', services: [{ healthy: 1 }] });
  // The report is about that instance, and not about its successor.
  world.crash(world.copies()[0]);
  world.obey();
  expect(shownIn(world)).toEqual([]);

  routerSays(world, { ports: [{ kind: 'tcp', port: 5432, address: '0.0.0.0:5432', cause: 'the port is in use' }] });
  expect([shownIn(world), stateOf(world)]).toEqual([['port-unavailable shop/web'], 'degraded']);
  loseRouter(world, 'r');
  expect(shownIn(world)).toEqual(['router-lost router r', 'no-router shop/web']);
});

test('a lost router is a problem until it is back, removed or replaced', () => {
  const world = oneCell();
  for (const name of ['x', 'y', 'z']) joinRouter(world, name, `host-${name}`);
  for (const name of ['x', 'y', 'z']) loseRouter(world, name);
  expect(shownIn(world)).toHaveLength(3);
  joinRouter(world, 'x', 'host-x');
  expect(world.decide((state) => forgetRouter(state, 'x')).error.message).toContain('is connected');
  world.decide((state) => forgetRouter(state, 'y'));
  joinRouter(world, 'new', 'host-z');
  expect(shownIn(world)).toEqual([]);
  const aboutY = world.events().filter(({ routerName }) => routerName === 'y');
  expect(aboutY.map(({ type }) => type)).toEqual(['router-present', 'router-lost', 'router-removed']);
});

test('a certificate is a warning for its last 14 days, and then degrades its app', () => {
  const world = oneCell();
  joinRouter(world, 'r', '10.0.0.1');
  world.ask(setSecret, { name: 'tls', value: '-----BEGIN CERTIFICATE-----\n-----BEGIN PRIVATE KEY-----' });
  const endsAt = isoTime(world.nowNs + BigInt(20 * DAY_S * 1e9));
  world.decide((state) =>
    accept([
      certificateFacts.put(state, 'shop/tls', { startsAt: '2027-01-01T00:00:00Z', endsAt, names: ['shop.test'] }),
    ]),
  );
  deploy(world, { web: service({ routes: [{ host: 'shop.test', tls: 'tls' }] }) });
  const seen = [0, 7, 14].map((days) => (world.pass(days * DAY_S), [shownIn(world), stateOf(world)]));
  expect(seen).toEqual([
    [[], 'healthy'],
    [['certificate-expiring shop/web'], 'healthy'],
    [['certificate-expired shop/web'], 'degraded'],
  ]);
});

test('a failed scheduled run is a problem through the next run, until one succeeds', () => {
  const world = oneCell();
  world.apply({ jobs: { report: { command: 'report', schedule: '* * * * *', retries: 1 } } });
  const end = (exitCode) => world.endTask(world.runs('report').at(-1).id, exitCode);
  world.pass(60);
  end(1);
  expect(shownIn(world)).toEqual([]);
  world.pass(1);
  end(2);
  world.pass(59);
  expect(world.runs('report').at(-1).state).toBe('running');
  expect(problemsIn(world)).toMatchObject([{ subject: 'shop/report', type: 'job-failed', exitCode: 2 }]);
  world.ask(beginRun, { id: 'by-hand', name: 'report' });
  world.endTask('by-hand', 0);
  expect(shownIn(world)).toEqual([]);
});

test('a failed deploy is a problem until a later one is live', () => {
  const world = oneCell();
  deploy(world, { web: service() });
  world.apply({ services: { web: service({ command: 'broken' }) } });
  world.crash(world.copies().find(({ state }) => state === 'CLAIMED'));
  world.obey();
  expect([shownIn(world), stateOf(world)]).toEqual([['deploy-failed shop/web'], 'healthy']);
  world.apply({ services: { web: service({ command: 'mended' }) } });
  expect(shownIn(world)).toEqual(['deploy-failed shop/web']);
  deploy(world, { web: service({ command: 'mended' }) });
  expect(shownIn(world)).toEqual([]);
});

test('a drain that goes on is no problem, and one that is blocked is', () => {
  const world = twoCells();
  deploy(world, { web: service({ instances: 2, memory: '10MB' }), db: service({ volumes: { data: 'data' } }) });
  const { cellId } = copiesOf(world, 'db')[0];
  world.decide((state) => setDrain(state, cellId, { force: false }));
  expect(world.copies().some(({ state }) => state === 'CLAIMED')).toBe(true);
  expect(problemsIn(world)).toMatchObject([
    { type: 'drain-blocked', cellId, cause: expect.stringContaining('shop/db') },
  ]);
  expect(stateOf(world)).toBe('healthy');
  world.decide((state) => setDrain(state, cellId, undefined));
  expect(shownIn(world)).toEqual([]);
});

test('a clock is a problem while it is far off', () => {
  const world = oneCell();
  const off = (ms) =>
    world.decide((state, context) =>
      noteClock(state, { cellId: 'c1' }, Number(world.nowNs / 1_000_000n) + ms, context),
    );
  off(-8000);
  expect(shownIn(world)).toEqual([]);
  off(-3_700_000);
  expect(problemsIn(world)).toMatchObject([
    { subject: 'cell c1', message: "has a clock that is 1h behind the server's" },
  ]);
  off(0);
  expect(shownIn(world)).toEqual([]);
});

test('a disk that fills is a warning and then critical, and so is a cell that cannot create work', () => {
  const world = oneCell();
  const disk = (freeMib) => ({ totalBytes: 1000 * 2 ** 20, freeBytes: freeMib * 2 ** 20 });
  const say = (condition) => {
    world.decide((state) => noteCondition(state, 'c1', condition));
    return problemsIn(world).map(({ severity, type }) => `${severity} ${type}`);
  };
  expect(say({ disk: disk(101) })).toEqual([]);
  expect(say({ disk: disk(99) })).toEqual(['warning disk-nearly-full']);
  expect(say({ disk: disk(0) })).toEqual(['critical disk-full']);
  expect(say({ disk: disk(0), fault: 'its disk is full' })).toEqual(['critical cell-faulty']);
  expect(say({ disk: disk(500) })).toEqual([]);
  world.decide((state) => accept([serverDisks.put(state, SERVER_DISK, disk(50))]));
  expect(problemsIn(world)).toMatchObject([
    { subject: 'the server', cause: expect.stringMatching(/50.* free of 1000/) },
  ]);
});

test.each([
  { when: 'all fail for 16 s', reports: Array(9).fill([5, 5]), want: true },
  { when: 'all fail for 10 s', reports: Array(6).fill([500, 500]), want: false },
  { when: 'nine fail in 16 s', reports: Array(9).fill([1, 1]), want: false },
  { when: 'three quarters fail', reports: Array(30).fill([75, 100]), want: false },
  { when: 'they went well last', reports: [...Array(30).fill([100, 100]), [0, 1]], want: false },
  { when: 'none has come for a minute', reports: [...Array(9).fill([5, 5]), ...Array(31)], want: false },
])('requests count as failing when $when: $want', ({ reports, want }) => {
  const streaks = new ErrorStreaks();
  reports.forEach((one, at) => one && streaks.record({ guid: 'web', errors: one[0], latencies: [one[1]] }, at * 2000));
  expect(streaks.failing(reports.length * 2000).has('web')).toBe(want);
});

test('a takeover and a lost standby are problems, and a planned handover is no takeover', () => {
  const world = new World();
  const [a, b] = ['a', 'b'].map((name) => ({ name, url: `https://${name}` }));
  const act = (decide, input) => (world.decide((state, context) => decide(state, input, context)), shownIn(world));
  act(becomeActive, a);
  // One of the first release has a new name after each start, so it is never missed.
  act(seeStandbys, [b, { name: 'old (pid 7)' }]);
  expect(act(seeStandbys, [b])).toEqual([]);
  expect(act(becomeActive, b)).toEqual(['takeover server a']);
  expect(act(seeStandbys, [a])).toEqual([]);
  act(stepDown, 'b');
  expect(act(becomeActive, a)).toEqual(['server-stopped server b']);
  act(seeStandbys, [b]);
  expect(act(seeStandbys, [])).toEqual(['server-lost server b']);
  expect(act(removeServer, 'b')).toEqual([]);
});

test('what a controller has set aside is a problem of its app', () => {
  const world = oneCell();
  deploy(world, { web: service() });
  const entry = { controller: 'rollouts', subject: 'shop', cause: 'x is not a function', since: isoTime(world.nowNs) };
  world.decide((state) => accept([setAside.put(state, 'rollouts shop', entry)]));
  expect(world.status().problems).toMatchObject([{ type: 'set-aside', cause: entry.cause }]);
});

/** What new controllers would change. How long a crashed instance must stay up is known only to those that saw it. */
function foundAnew({ state, context }) {
  const changes = [new ReachController(state), new ProblemController(state)].flatMap(
    (one) => one.step(state, context)?.changes ?? [],
  );
  return changes.filter(
    ({ key, before, after }) =>
      !/^(crashing|instances-missing)/.test(key) &&
      (!before?.problem || !after || before.problem.message !== after.problem.message),
  );
}

test('after any history, an app is degraded exactly if a problem says so, and a new server finds the same problems', () => {
  const cell = fc.constantFrom('a', 'b');
  const rejoin = (world, id) =>
    world.join(
      id,
      {},
      { containers: [...world.state.ledger(id).instances].map((copy) => world.reportOf(copy, 'running')) },
    );
  const step = fc.oneof(
    cell.map((id) => (world) => unlink(world, id)),
    cell.map((id) => (world) => world.lose(id)),
    cell.map((id) => (world) => rejoin(world, id)),
    fc.tuple(cell, fc.boolean()).map(
      ([id, on]) =>
        (world) =>
          world.decide((state) => setDrain(state, id, on ? { force: false } : undefined)),
    ),
    fc.nat(7).map((instances) => (world) => world.ask(scale, { service: 'web', instances })),
    fc
      .nat(3)
      .map(
        (version) => (world) =>
          world.apply({ services: { web: service({ command: `v${version}`, instances: 2, memory: '300MB' }) } }),
      ),
    fc.nat(5).map((at) => (world) => world.instances()[at] && world.crash(world.instances()[at])),
    fc.constant((world) => (world.start(), world.finishStopping())),
    fc.constantFrom(3, 700).map((seconds) => (world) => world.pass(seconds)),
  );
  fc.assert(
    fc.property(fc.array(step, { maxLength: 25, size: 'max' }), (steps) => {
      const world = twoCells();
      deploy(world, { web: service({ instances: 2, memory: '300MB' }) });
      for (const take of steps) {
        take(world);
        const { state, problems } = world.status();
        if (state !== 'deploying') expect(problems.some(({ degrades }) => degrades)).toBe(state === 'degraded');
        endpoint.output.parse(listProblems(world.state));
      }
      expect(foundAnew(world)).toEqual([]);
    }),
    { numRuns: 60 },
  );
});
