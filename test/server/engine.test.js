import { describe, expect, test } from 'vitest';
import { accept, inSlices, refuse } from '../../src/core/decision.js';
import { all, idle, notes, put, rig, watch } from './engine-rig.js';

const ORDER = { kind: 'order', cellId: 'cell', order: { kind: 'stop', id: 'x' } };
const fates = (calls) => calls.map(({ is }) => is);
const numbered = (count) => inSlices([...Array(count).keys()], (state, index) => put(`n${index}`, index)(state));

describe('decisions', () => {
  test('a refusal or a throw changes nothing, and the server goes on', async () => {
    const { started, database } = rig();
    const { engine, heard } = await started();
    expect(await engine.execute(() => refuse('InvalidRequest', 'no'))).toMatchObject({ ok: false });
    await expect(engine.execute(() => JSON.parse('{'))).rejects.toThrow(SyntaxError);
    expect([database.commits, heard, engine.isServing]).toEqual([[], ['serving'], true]);
  });

  test('one that is applied only in part never reaches the store', async () => {
    const { started, database } = rig();
    const { engine, heard } = await started();
    const twice = (state) => accept([notes.put(state, 'a', 1), notes.put(state, 'a', 2)]);
    await expect(engine.execute(twice)).rejects.toThrow(/based on a record that has changed/);
    expect([await engine.read(all), database.commits, heard]).toEqual([{}, [], ['serving']]);
  });
});

describe('nothing leaves before its commit', () => {
  test('no reply, refusal, read, event or order', async () => {
    const server = await rig().started();
    const commits = server.hold('commit');
    const { engine, heard } = server;
    const calls = [watch(engine.execute(put('a', 1, [ORDER]))), watch(engine.read(all))];
    await idle();
    calls.push(watch(engine.execute(() => refuse('ResourceExists', 'a'))), watch(engine.read(all)));
    await idle();
    expect([fates(calls), heard]).toEqual([Array(4).fill('pending'), ['serving']]);
    commits[0].finish();
    await idle();
    expect([fates(calls), heard]).toEqual([Array(4).fill('resolved'), ['serving', 'a', ORDER]]);
  });

  test('calls that come during a commit share the next, and are published in order', async () => {
    const { started, database } = rig();
    const server = await started();
    const commits = server.hold('commit');
    server.engine.submit(put('a', 1));
    await idle();
    const early = watch(server.engine.read(all));
    for (const [index, key] of ['c', 'b', 'c'].entries()) server.engine.submit(put(key, index));
    const late = watch(server.engine.read(all));
    await idle();
    expect(commits).toHaveLength(1);
    commits[0].finish();
    await idle();
    expect([early.value, late.is]).toEqual([{ a: 1 }, 'pending']);
    commits[1].finish();
    await idle();
    expect(database.commits).toEqual([['a'], ['c', 'b']]);
    expect(server.heard).toEqual(['serving', 'a', 'c', 'b', 'c']);
  });

  test('a stop lets what was decided commit', async () => {
    const { started, database } = rig();
    const { engine } = await started();
    const call = watch(engine.execute(put('a', 1)));
    await engine.stop();
    await expect(engine.execute(put('b', 1))).rejects.toThrow(/stopping/);
    expect([call.is, database.commits]).toEqual(['resolved', [['a']]]);
  });
});

describe('a commit that fails', () => {
  test.each([
    { landed: false, want: {} },
    { landed: true, want: { sent: 1 } },
  ])('fails the calls, publishes nothing, and reloads (landed: $landed)', async ({ landed, want }) => {
    const { started, pass } = rig();
    const server = await started();
    const { engine } = server;
    const commits = server.hold('commit');
    const sent = watch(engine.execute(put('sent', 1, [ORDER])));
    await idle();
    const others = [watch(engine.read(all)), watch(engine.execute(put('unsent', 1)))];
    if (landed) commits[0].run();
    commits[0].reject(new Error('disk on fire'));
    await idle();
    expect(sent).toMatchObject({ maybeDone: true, message: expect.stringContaining('disk on fire') });
    expect(others).toMatchObject(Array(2).fill({ is: 'rejected', maybeDone: false }));
    await expect(engine.read(all)).rejects.toThrow(/recovering.*disk on fire/);
    await pass(200);
    expect([await engine.read(all), server.heard]).toEqual([want, ['serving', 'interrupted', 'serving']]);
  });

  test('cannot land after the reload, since the epoch has been raised', async () => {
    const { started, pass } = rig({ shared: true });
    const server = await started();
    const commits = server.hold('commit');
    server.engine.submit(put('late', 1));
    await idle();
    commits[0].reject(new Error('no answer'));
    const loads = server.hold('load');
    await pass(200);
    expect(loads).toHaveLength(1);
    expect(commits[0].run).toThrow('fenced');
  });

  test('is followed by reloads at a growing, bounded pace until one works', async () => {
    const { started, pass } = rig();
    const server = await started();
    const triedAtMs = [0];
    server.intercept.commit = () => Promise.reject(new Error('down'));
    server.intercept.load = () => (triedAtMs.push(server.clock.ms), Promise.reject(new Error('still down')));
    server.engine.submit(put('a', 1));
    await pass(7500);
    expect(triedAtMs.slice(1).map((ms, at) => ms - triedAtMs[at])).toEqual([100, 200, 400, 800, 1600, 2000, 2000]);
    expect(() => server.engine.assertServing()).toThrow(/still down/);
    server.intercept = {};
    await pass(2000);
    expect(await server.engine.execute(put('a', 1))).toMatchObject({ ok: true });
  });

  test('loses effects, which controllers derive again from the state', async () => {
    const { started, pass } = rig();
    const remind = (loaded) => {
      const due = Object.keys(all(loaded));
      return { notice() {}, step: () => due.pop() && accept([], [ORDER]) };
    };
    const server = await started([remind]);
    server.intercept.commit = (run) => (run(), Promise.reject(new Error('no answer')));
    server.engine.submit(put('a', 1, [ORDER]));
    await pass(200);
    expect(server.heard).toEqual(['serving', 'interrupted', 'serving', ORDER]);
  });
});

describe('long work', () => {
  test('is committed in slices, with other calls in between', async () => {
    const { started, database } = rig();
    const { engine } = await started();
    const long = engine.execute(numbered(1200));
    await engine.execute(put('first', 1));
    await engine.execute(put('between', 1));
    expect(database.rows.size).toBeLessThan(1200);
    await long;
    expect(database.rows.size).toBe(1202);
    expect(Math.max(...database.commits.map(({ length }) => length))).toBe(501);
  });

  test('that is cut off after a slice does not claim that nothing was done', async () => {
    const { started, database } = rig();
    const server = await started();
    server.intercept.commit = (run) => (database.commits.length === 0 ? run() : Promise.reject(new Error('down')));
    await expect(server.engine.execute(numbered(1200))).rejects.toMatchObject({ maybeDone: true });
  });

  test('of a controller is spread over commits', async () => {
    const { started, database } = rig();
    let left = 5000;
    await started([() => ({ notice() {}, step: (state) => (left > 0 ? put(`n${left--}`, 1)(state) : undefined) })]);
    expect(database.commits.map(({ length }) => length)).toEqual([2000, 2000, 1000]);
  });
});
