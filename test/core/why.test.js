import { expect, test } from 'vitest';
import { setDrain } from '../../src/core/moves/drain.js';
import { explain } from '../../src/core/views/why.js';
import { World } from '../support/world.js';

const WITH_VOLUME = { policy: { volumes: [{ id: 'shop/db/data', path: 'data' }] } };
const why = (world) => explain(world.state, 'web', world.nowNs)[0];
const advice = (world) => why(world).obstacles.map(({ cells, fix }) => `${cells}: ${fix}`);
const drain = (world, force) => world.decide((state) => setDrain(state, 'a', { force }));

function runningOnA(fields) {
  const world = new World({ cells: { a: {} } });
  world.desire('web', fields);
  world.obey();
  return world;
}

test('an original that serves during a drain counts as running', () => {
  const world = runningOnA();
  world.join('b');
  drain(world, false);
  expect(why(world)).toMatchObject({
    running: 1,
    instances: [{ cause: expect.stringContaining('on a serves until') }],
  });
  world.start();
  expect(why(world).running).toBe(1);
});

test('work that is bound to a healthy cell is told only what that cell lacks', () => {
  const world = runningOnA(WITH_VOLUME);
  world.join('b');
  drain(world, true);
  world.obey();
  expect(advice(world)).toEqual(['a: undo the drain with `skep uncordon a`']);
});

test('work whose volumes are on a cell that is away is told to bring it back', () => {
  const world = runningOnA(WITH_VOLUME);
  world.join('b');
  drain(world, true);
  world.obey();
  world.lose('a');
  expect(advice(world)).toContainEqual(expect.stringMatching(/^b: bring that cell back/));
});

test.each([
  [{ memoryMb: 1001 }, /^a: ask for at most 1000MB of memory, or add a larger cell$/],
  [{ memoryMb: 600 }, /^a: ask for less memory, stop other work, or add a cell$/],
  [{ policy: { placement: { needs: { 'example.com/gpu': 1 } } } }, /agent socket$/],
])('stopping other work is advised only if it would help: %j', (work, want) => {
  const world = new World({ cells: { a: {} } });
  world.desire('other', { memoryMb: 600 });
  world.desire('web', work);
  expect(advice(world)).toEqual([expect.stringMatching(want)]);
});

test.each([
  [{ port: 8080 }, true],
  [{ port: 5432 }, false],
  [{ port: 7000, routes: [{ tcp: 7000 }] }, false],
  [{ port: 7000, volumes: { data: 'data' } }, false],
  [{ port: 7000, volumes: { data: 'data' }, health: { http: '/up' } }, true],
])('%j is taken to speak HTTP: %s', (fields, want) => {
  const world = new World({ cells: { a: {} } });
  world.apply({ services: { web: { command: 'serve', ...fields } } });
  expect(world.status().services[0].speaksHttp).toBe(want);
});
