// Controllers that fail, on a real engine.
import { expect, test } from 'vitest';
import { accept, together } from '../../src/core/decision.js';
import { setAside, WorkQueue } from '../../src/core/work-queue.js';
import { all, idle, notes, put, rig, watch } from '../server/engine-rig.js';

/** Answers each note `ask NAME` with a note `NAME`, unless `faults` has a way to fail for that name. */
function answerer(faults, batch = 1) {
  const tries = [];
  const make = () => {
    const queue = new WorkQueue('answers');
    const answer = (state, name) => (tries.push(name), (faults.get(name) ?? put(name, 1))(state));
    return {
      queue,
      notice: ({ key }) => key.startsWith('ask ') && queue.add(key.slice('ask '.length)),
      step(state, { nowNs }) {
        const names = queue.take(nowNs, batch);
        return names.length > 0 ? together(names.map((name) => answer(state, name))) : undefined;
      },
    };
  };
  return { make, tries };
}

const FAULTS = {
  throws: () => JSON.parse('{'),
  'cannot be applied': (state) => accept([notes.put(state, 'half', 1), notes.put(state, 'half', 2)]),
  'cannot be stored': (state) => accept([notes.put(state, 'half', 1n)]),
};

const ask =
  (...names) =>
  (state) =>
    accept(names.map((name) => notes.put(state, `ask ${name}`, 0)));
const answered = (engine) => Object.keys(all(engine.peek())).filter((key) => !key.startsWith('ask '));

test('a key whose decision throws once is tried again by itself', async () => {
  const { started, pass } = rig();
  const faults = new Map([['a', FAULTS.throws]]);
  const { engine, errors } = await started([answerer(faults).make]);
  await engine.execute(ask('a'));
  faults.clear();
  await pass(200);
  expect([answered(engine), errors.length, setAside.all(engine.peek()).size]).toEqual([['a'], 1, 0]);
});

test.each(Object.keys(FAULTS).flatMap((fault) => [1, 10].map((batch) => ({ fault, batch }))))(
  'a key whose decision $fault is set aside and reported, and holds up no other in batches of $batch',
  async ({ fault, batch }) => {
    const { started, pass } = rig();
    const faults = new Map([['bad', FAULTS[fault]]]);
    const { make, tries } = answerer(faults, batch);
    const server = await started([make]);
    const { engine } = server;
    await engine.execute(ask('a', 'bad', 'b'));
    await pass(10_000);
    expect(answered(engine).sort()).toEqual(['a', 'b']);
    expect([...setAside.all(engine.peek()).values()]).toMatchObject([{ controller: 'answers', subject: 'bad' }]);
    expect(tries.filter((name) => name === 'bad').length).toBeLessThanOrEqual(6);
    expect([server.loads, server.errors.length]).toEqual([1, 2]);

    faults.clear();
    await engine.execute(put('ask bad', 1));
    await idle();
    expect([answered(engine).sort(), setAside.all(engine.peek()).size]).toEqual([['a', 'b', 'bad'], 0]);
  },
);

test('a controller that throws at a change costs neither the change nor a reload', async () => {
  const server = await rig().started([() => ({ notice: FAULTS.throws, step() {} })]);
  await server.engine.execute(put('a', 1));
  expect([all(server.engine.peek()), server.loads, server.errors.length]).toEqual([{ a: 1 }, 1, 1]);
});

test('alarms ring in order, once, and all together when the clock is set back', () => {
  const queue = new WorkQueue('test');
  const second = 1_000_000_000n;
  for (const [key, at] of Object.entries({ a: 30n, b: 20n, c: 900n, d: 10n })) queue.wakeAt(key, at * second);
  queue.wakeAt('d', 800n * second);
  expect([queue.dueAtNs, queue.take(19n * second, 9)]).toEqual([20n * second, []]);
  expect([queue.take(100n * second, 9), queue.take(100n * second, 9)]).toEqual([['b', 'a'], []]);
  expect(queue.take(50n * second, 9)).toEqual(['d', 'c']);
});

test('behind a slow commit callers are turned away, but nothing that a cell has reported', async () => {
  const { started, database } = rig();
  const server = await started();
  const { engine } = server;
  const commits = server.hold('commit');
  engine.submit(put('first', 1));
  await idle();
  const calls = Array.from({ length: 50_001 }, (_, at) => watch(engine.execute(put('n', at))));
  engine.submit(put('reported', 1));
  await idle();
  expect(calls.filter(({ is }) => is === 'rejected')).toMatchObject([{ maybeDone: false }]);
  server.intercept = {};
  commits[0].finish();
  await engine.read(all);
  await engine.execute(put('later', 1));
  expect([...database.rows.keys()]).toEqual(['first', 'n', 'reported', 'later']);
});
