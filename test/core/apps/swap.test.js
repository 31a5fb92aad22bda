// Updates that stop an instance before its successor starts, the watch, and the deadline.
import { describe, expect, test } from 'vitest';
import { accept } from '../../../src/core/decision.js';
import { artifacts } from '../../../src/core/apps/artifacts.js';
import { setDrain } from '../../../src/core/moves/drain.js';
import { Task_State } from '../../../src/model/schemas.js';
import { oneCell, World } from '../../support/world.js';

const SOURCES = { old: 'a'.repeat(64), new: 'b'.repeat(64) };
const db = (fields) => ({ command: 'v1', port: 80, memory: '600MB', volumes: { data: 'data' }, ...fields });
const web = (fields) => ({ command: 'v1', port: 80, instances: 3, ...fields });

function live(services, world = oneCell()) {
  for (const sha256 of Object.values(SOURCES))
    world.decide((state) => accept([artifacts.put(state, sha256, { blob: sha256, bytes: 1 })]));
  world.apply({ services }, SOURCES);
  world.obey();
  expect(world.status().state).toBe('healthy');
  return world;
}

const last = (world) => world.status().revisions.at(-1);
const stopping = (world) => world.instances().filter((copy) => copy.stopping);
const runningTasks = (world) => [...world.state.tasks.values()].filter(({ state }) => state === Task_State.Running);

describe('the watch', () => {
  test('no old instance stops until the first new one has been healthy for 5 s, and the rest follow at once', () => {
    const world = live({ web: web() });
    world.apply({ services: { web: web({ command: 'v2' }) } });
    world.obey();
    world.pass(4.9);
    expect(world.desired()).toEqual(['web@1×3', 'web@2×1']);
    expect(world.status().services[0].rollout.waitingFor).toBe('the new instance to stay healthy');
    world.restart();
    world.pass(0.2);
    world.obey();
    expect([last(world).state, world.desired()]).toEqual(['live', ['web@2×3']]);
  });

  test.each([
    { name: 'with a surge', service: web(), stops: 0 },
    { name: 'of one instance', service: web({ instances: 1 }), stops: 0 },
    { name: 'without a surge', service: web({ rollout: { surge: 0 } }), stops: 1 },
    { name: 'with volumes', service: db(), stops: 1 },
    { name: 'without a check', service: { command: 'v1' }, stops: 0 },
  ])('a revision that exits 3 s after its check passed is rolled back, in a service $name', ({ service, stops }) => {
    const world = oneCell();
    world.apply({ services: { web: service } });
    world.obey();
    world.pass(2);
    const [before, desired] = [world.instances(), world.desired()];
    world.apply({ services: { web: { ...service, command: 'v2' } } });
    world.obey();
    world.pass(3);
    world.obey();
    expect(before.filter((copy) => !world.instances().includes(copy))).toHaveLength(stops);
    world.crash(world.instances().find(({ processGuid }) => processGuid.includes('__r2')));
    world.obey();
    expect([last(world).state, world.status().revision, world.desired()]).toEqual(['failed', 1, desired]);
  });

  test('a service that is new to the app does not wait', () => {
    const world = live({ web: web() });
    world.apply({ services: { web: web(), api: web() } });
    world.obey();
    expect(last(world).state).toBe('live');
  });
});

describe('a successor that cannot fit', () => {
  const migrate = { migrate: { command: 'migrate' } };
  test.each([
    { name: 'too much memory', change: { memory: '2GB' }, want: /insufficient resources: memory/ },
    { name: 'another label', change: { placement: { labels: { disk: 'ssd' } } }, want: /labels disk=ssd/ },
    { name: 'a tag', change: { placement: { tags: 'gpu' } }, want: /placement tag "gpu"/ },
    { name: 'another stack', change: { stack: 'other' }, want: /rootfs/ },
    { name: 'no volume and too much', change: { volumes: undefined, memory: '2GB' }, want: /memory/ },
    { name: 'a migration first', change: { memory: '2GB', after: 'migrate' }, jobs: migrate, want: /memory/ },
    { name: 'no surge', from: web({ rollout: { surge: 0 } }), change: { memory: '2GB' }, want: /memory/ },
    { name: 'a first volume', from: web({ instances: 1 }), change: db({ memory: '2GB' }), want: /memory/ },
  ])('fails the deploy at once, and nothing stops or runs: $name', ({ from = db(), change, jobs, want }) => {
    const world = live({ db: from });
    const before = world.instances();
    world.apply({ services: { db: { ...from, ...change } }, jobs });
    expect(last(world)).toMatchObject({ state: 'failed', reason: expect.stringMatching(want) });
    expect([world.instances(), world.state.tasks.size]).toEqual([before, 0]);
  });

  test.each([
    { name: 'other work holds the room', block: (world) => world.desire('other', { memoryMb: 300 }) },
    { name: 'its cell is drained', block: (world) => world.decide((state) => setDrain(state, 'c1', { force: false })) },
  ])('fails it too where $name', ({ block }) => {
    const world = live({ db: db() });
    block(world);
    world.apply({ services: { db: db({ memory: '800MB' }) } });
    expect([last(world).state, stopping(world)]).toEqual(['failed', []]);
  });

  test('has the room that the same deploy gives back', () => {
    const world = live({ db: db(), web: web({ memory: '100MB' }) });
    world.apply({ services: { db: db({ memory: '900MB' }), web: web({ memory: '100MB', instances: 1 }) } });
    expect(stopping(world).map(({ hasVolumes }) => hasVolumes)).toEqual([false, false]);
    world.obey();
    world.pass(5);
    expect(last(world).state).toBe('live');
  });

  test('waits for a cell that is only away', () => {
    const world = live({ db: db() });
    world.reload();
    world.apply({ services: { db: db({ command: 'v2' }) } });
    expect([world.status().services[0].rollout.waitingFor, stopping(world)]).toEqual(['the cell c1', []]);
    world.join('c1', {}, { containers: world.instances().map((copy) => world.reportOf(copy, 'running')) });
    expect(stopping(world)).toHaveLength(1);
  });
});

describe('the room of a service with volumes', () => {
  test.each([
    { name: 'an update', act: (world) => world.apply({ services: { db: db({ memory: '900MB' }) } }) },
    { name: 'a crash', act: (world) => world.crash(world.instances()[0]) },
    {
      name: 'an update to less that fails',
      act(world) {
        world.apply({ services: { db: db({ memory: '100MB' }) } });
        world.obey();
        world.crash(world.instances()[0]);
      },
    },
  ])('is not given to work that waits, in $name', ({ act }) => {
    const world = live({ db: db() });
    world.desire('waiting', { memoryMb: 500 });
    act(world);
    world.desire('late', { memoryMb: 300 });
    world.obey();
    world.pass(5);
    expect([world.status().state, world.show('waiting')]).toEqual(['healthy', ['0 UNCLAIMED']]);
  });

  test('is given up once a smaller revision is live, and when the service is scaled to nothing', () => {
    const world = live({ db: db() });
    world.desire('half', { memoryMb: 500 });
    world.desire('rest', { memoryMb: 500 });
    world.apply({ services: { db: db({ memory: '100MB' }) } });
    world.obey();
    world.pass(5);
    expect(world.show().filter((copy) => copy.includes('CLAIMED on'))).toHaveLength(1);
    world.apply({ services: { db: db({ memory: '100MB', instances: 0 }) } });
    world.obey();
    expect(world.show()).toEqual(['0 RUNNING on c1', '0 RUNNING on c1']);
  });
});

describe('the fetch', () => {
  function fetching() {
    const world = live({ db: db({ source: 'old' }) }, new World({ cells: { a: {}, b: {} } }));
    world.apply({ services: { db: db({ source: 'new', build: 'make' }) } }, SOURCES);
    return [world, runningTasks(world)[0]];
  }

  test("runs nothing of the service, on the volume's cell, and only then is the old instance stopped", () => {
    const [world, task] = fetching();
    expect([task.cellId, stopping(world)]).toEqual([world.instances()[0].cellId, []]);
    expect(task.message.taskDefinition).toMatchObject({
      memoryMb: 0,
      action: { serialAction: { actions: [{ downloadAction: { checksumValue: SOURCES.new } }] } },
    });
    world.restart();
    world.endTask(task.taskGuid, 0);
    expect([stopping(world).length, world.runs()]).toEqual([1, []]);
  });

  test('that fails ends the deploy, and nothing has stopped', () => {
    const [world, task] = fetching();
    world.report(task, 'completed', { failed: true, reason: 'manifest unknown' });
    expect([last(world).reason, stopping(world)]).toEqual([
      expect.stringMatching(/left running.*manifest unknown/),
      [],
    ]);
  });

  test('is cancelled with its deploy', () => {
    const [world] = fetching();
    world.apply({ services: { db: db({ source: 'old' }) } }, SOURCES);
    expect([last(world).state, runningTasks(world)]).toEqual(['live', []]);
  });
});

describe('the deadline', () => {
  function stalled() {
    const world = live({ web: web() });
    world.apply({ services: { web: web({ command: 'hangs', rollout: { deadline: '60s' } }) } });
    return world;
  }

  test('goes on across restarts, without the time in which no server ran', () => {
    const world = stalled();
    for (let restarts = 0; restarts < 5; restarts++) {
      world.pass(11);
      world.restart(600);
    }
    expect(last(world).state).toBe('deploying');
    world.pass(5);
    expect(last(world)).toMatchObject({ state: 'failed', reason: expect.stringContaining('deadline of 1m') });
  });

  test('is neither used up nor put off by a clock that jumps a day', () => {
    const world = stalled();
    for (const seconds of [30, 86_400, 6, -86_400, 20]) world.pass(seconds);
    expect(last(world).state).toBe('deploying');
    world.pass(5);
    expect(last(world).state).toBe('failed');
  });
});
