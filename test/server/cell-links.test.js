import { expect, test } from 'vitest';
import { desireLrp, removeLrp } from '../../src/core/lrps/desired.js';
import { anLrp } from '../support/world.js';
import { idle } from './engine-rig.js';
import { linksRig } from './links-rig.js';

test('when most cells come back from a common silence, the rest get their usual time to follow', async () => {
  const { connect, pass, statuses } = await linksRig({ lostAfterMs: 4000 });
  const all = await Promise.all(['a', 'b', 'c', 'd'].map((id) => connect(id)));
  const passBeating = async (ms, beating) => {
    for (let passed = 0; passed < ms; passed += 1000) {
      for (const cell of beating) cell.beat();
      await pass(1000);
    }
  };
  await pass(6000);
  await passBeating(2000, all.slice(0, 2));
  expect(statuses()).toEqual(['a present', 'b present', 'c present', 'd present']);
  await passBeating(3000, all.slice(0, 3));
  expect(statuses()).toEqual(['a present', 'b present', 'c present', 'd lost']);
});

test('a cell that is lost while its link is open is made to dial again, and so comes back', async () => {
  const { connect, pass, statuses } = await linksRig({ lostAfterMs: 2000 });
  const cell = await connect('a');
  await pass(2500);
  expect([statuses(), cell.closedBy]).toEqual([['a lost'], 'the cell counts as lost']);
  expect([(await connect('a')).closedBy, statuses()]).toEqual([undefined, ['a present']]);
});

test('a stop that waited for the routers is not sent while the lease has lapsed', async () => {
  let release;
  const released = () => new Promise((resolve) => (release = resolve));
  const { connect, pass, server, engine } = await linksRig({ shared: true, released });
  const cell = await connect('a');
  await engine.execute((state, context) => desireLrp(state, anLrp('web'), context));
  await engine.execute((state, context) => removeLrp(state, 'web', context));
  const stops = () => cell.orders.filter(({ kind }) => kind === 'stop').length;

  server.frozen = true;
  await pass(3000);
  release();
  await idle();
  expect(stops()).toBe(0);
  server.frozen = false;
  await pass(100);
  expect(stops()).toBe(1);
});

test('a kind of message that only a newer cell knows is skipped, and a malformed one ends the link', async () => {
  const cell = await (await linksRig()).connect('a');
  cell.say({ kind: 'weather' });
  expect(cell.closedBy).toBeUndefined();
  cell.say({ kind: 'report' });
  expect(cell.closedBy).toBeDefined();
});
