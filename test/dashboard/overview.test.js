import fc from '../support/seeded.js';
import { expect, test } from 'vitest';
import { getOverview } from '../../src/api/overview.js';
import { LineSearch } from '../../src/api/log-search.js';
import { lineMatcher } from '../../src/api/log-text.js';
import { setDrain } from '../../src/core/moves/drain.js';
import { overviewOf } from '../../src/core/overview/overview.js';
import { cellsPage, instancesPage, tasksPage } from '../../src/core/overview/pages.js';
import { pageOf } from '../../src/core/overview/paging.js';
import { LogBuffer } from '../../src/dashboard/views/logs/log-buffer.js';
import { withPoint } from '../../src/server/usage/points.js';
import { World } from '../support/world.js';

const overviewIn = (world) => getOverview.output.parse(overviewOf(world.state, world.nowNs));

function allPages(ask, query) {
  const { items, next } = ask(query);
  return next === undefined ? items : [...items, ...allPages(ask, { ...query, after: next })];
}

test('pages give every item once, in order', () => {
  const keys = fc.oneof(
    ...[fc.string(), fc.integer(), fc.bigInt()].map((key) => fc.uniqueArray(key, { maxLength: 60, size: 'max' })),
  );
  fc.assert(
    fc.property(keys, fc.integer({ min: 1, max: 7 }), (items, limit) => {
      const listing = { items, keyOf: (item) => item, wordsOf: () => [], rowOf: (item) => item };
      expect(allPages((query) => pageOf(listing, query), { limit })).toEqual(
        items.toSorted((a, b) => (a < b ? -1 : 1)),
      );
    }),
  );
});

test('in any order, the pages back are the pages forth', () => {
  const items = fc.uniqueArray(fc.nat(500), { minLength: 1, maxLength: 40, size: 'max' });
  const order = fc.constantFrom('ascending', 'descending');
  fc.assert(
    fc.property(items, order, fc.integer({ min: 1, max: 7 }), (items, order, limit) => {
      const listing = { items, keyOf: Number, wordsOf: () => [], orders: { rest: (n) => n % 11 }, rowOf: Number };
      const ask = (cursor) => pageOf(listing, { sort: 'rest', order, limit, ...cursor });
      const pages = [ask()];
      while (pages.at(-1).next) pages.push(ask({ after: pages.at(-1).next }));
      const sorted = items.toSorted((a, b) => (a % 11) - (b % 11) || a - b);
      expect(pages.flatMap((page) => page.items)).toEqual(order === 'ascending' ? sorted : sorted.reverse());
      expect(pages.map(({ offset }) => offset)).toEqual(pages.map((_, at) => at * limit));
      expect(pages.slice(1).map(({ previous }) => ask({ before: previous }))).toEqual(pages.slice(0, -1));
    }),
  );
});

test('a search finds the same lines however the output was cut into entries', () => {
  const bytes = Buffer.from('a \x1b[31m€\x1b[0m b\nother\nA € B\nand a € b');
  fc.assert(
    fc.property(fc.uniqueArray(fc.nat(bytes.length)), (cuts) => {
      const search = new LineSearch(lineMatcher('a € b'), 1);
      const ends = [...cuts.sort((a, b) => a - b), bytes.length];
      const entryTo = (end, at) => ({
        logGuid: 'shop/web',
        stream: 'stdout',
        data: bytes.toString('base64', ends[at - 1], end),
      });
      const found = [...ends.map((end, at) => search.take(entryTo(end, at))), search.takeUnfinished()].filter(Boolean);
      expect(found.map(({ data }) => Buffer.from(data, 'base64')).join('')).toBe('A € B\nand a € b');
    }),
  );
});

test('a replacement that fits nowhere is no alarm while the original serves', () => {
  const world = new World();
  world.join('a');
  world.desire('web');
  world.obey();
  world.decide((state) => setDrain(state, 'a', { force: false }));
  expect(overviewIn(world).problems.map(({ severity }) => severity)).toEqual(['warning', 'warning']);
  expect(overviewIn(world).capacity.memoryMb).toBe(0);
});

test("a service's history keeps a day in about 200 points, and its mean", () => {
  let points = [];
  const add = (minute) => (points = withPoint(points, { timeMs: minute * 60_000, samples: 1, cpu: minute % 10 }));
  for (let minute = 0; minute <= 3000; minute++) add(minute);
  expect(points).toHaveLength(199);
  expect(points[1]).toMatchObject({ timeMs: 1579 * 60_000, samples: 10, cpu: expect.closeTo(4.5) });
  expect(add(2000).at(-2).timeMs).toBe(1999 * 60_000);
});

test('cells go by number, tasks by age, and instances can be found by state', () => {
  const world = new World();
  for (const id of ['cell-10', 'cell-9']) world.join(id);
  for (const guid of ['old', 'new']) {
    world.desireTask(guid);
    world.pass(1);
  }
  world.desire('web', { instances: 3, memoryMb: 900 });
  const paged = (page) => allPages((query) => page(world.state, query), { limit: 1 });
  expect(paged(cellsPage).map(({ id }) => id)).toEqual(['cell-9', 'cell-10']);
  expect(paged(tasksPage).map(({ taskGuid }) => taskGuid)).toEqual(['new', 'old']);
  expect(instancesPage(world.state, 'web', { q: 'Waiting' })).toMatchObject({ total: 1, items: [{ index: 2 }] });
});

test('a crash loop is a problem for a while, below what is down', () => {
  const world = new World();
  world.join('a');
  world.desire('web', { instances: 2 });
  world.obey();
  for (let crashes = 0; crashes < 2; crashes++) {
    const first = world.copies().find(({ index }) => index === 0);
    world.report(first, 'completed', { failed: true, reason: 'gone', exitCode: 3, lastLines: ['bye'] });
    world.obey();
  }
  world.desire('huge', { memoryMb: 9000 });
  expect(overviewIn(world).problems).toMatchObject([
    {
      severity: 'critical',
      processGuid: 'huge',
      obstacles: [{ problem: expect.stringContaining('too little memory') }],
    },
    { severity: 'warning', message: 'is crashing; 2 of 2 running', exitCode: 3, lastLines: ['bye'] },
  ]);
  world.pass(301);
  expect(overviewIn(world).problems).toHaveLength(1);
});

test('the overview of a large cluster in trouble stays small', () => {
  const world = new World();
  for (let number = 0; number < 200; number++) world.join(`cell-${number}`);
  for (let number = 0; number < 50; number++) world.lose(`cell-${number}`);
  world.desire('web', { instances: 1000 });
  for (let number = 0; number < 100; number++) world.desire(`huge-${number}`, { memoryMb: 9000 + number });
  for (let number = 0; number < 100; number++) world.desire(`alike-${number}`, { memoryMb: 5000 });
  const overview = overviewIn(world);
  expect(overview).toMatchObject({ problemCount: 102, instances: { starting: 1000, waiting: 200 } });
  expect(overview.problems[0].message).toBe('50 cells are lost');
  expect(JSON.stringify(overview).length).toBeLessThan(40_000);
});

test('log lines are put together from pieces that end inside a character', () => {
  const buffer = new LogBuffer();
  const add = (index, bytes) =>
    buffer.add({
      containerId: `c${index}`,
      logGuid: 'shop/web',
      index,
      stream: 'stdout',
      data: bytes.toString('base64'),
    });
  const bytes = Buffer.from('5 €\n\nend');
  add(0, bytes.subarray(0, 3));
  add(1, Buffer.from('other\n'));
  add(0, bytes.subarray(3));
  expect(buffer.lines.map(({ writer, text }) => `${writer} ${text}`)).toEqual([
    'web/0 5 €',
    'web/1 other',
    'web/0 ',
    'web/0 end',
  ]);
});
