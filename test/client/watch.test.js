import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { SEED } from '../model/arbitraries.js';
import { anLrp, aTask, stateServer } from './support.js';

/** Keeps a map from a watch's changes alone. */
function mirror(startWatch, keyOf) {
  const aborter = new AbortController();
  const state = { records: new Map(), types: [] };
  const running = (async () => {
    for await (const { type, record } of startWatch(aborter.signal)) {
      state.types.push(type);
      if (type === 'removed') state.records.delete(keyOf(record));
      else if (record) state.records.set(keyOf(record), record);
    }
  })();
  onTestFinished(() => (aborter.abort('done'), running.catch((reason) => expect(reason).toBe('done'))));
  return state;
}

const byKey = (records, keyOf) => new Map(records.map((record) => [keyOf(record), record]));

test('a watch reports what changed while its server was away', async () => {
  const { server, client } = await stateServer();
  for (const task of [aTask('kept'), aTask('gone'), aTask('changed'), aTask('foreign', 'other')])
    await client.desireTask(task);
  const watch = client.watchTasks({ domain: 'hive' });
  onTestFinished(() => watch.return());
  async function untilSynced() {
    const seen = [];
    for (;;) {
      const { type, record } = (await watch.next()).value;
      if (type === 'synced') return [...new Set(seen)].sort();
      seen.push(`${type} ${record?.taskGuid ?? ''}`.trim());
    }
  }
  expect(await untilSynced()).toEqual(['added changed', 'added gone', 'added kept']);

  await server.stop('SIGKILL');
  await server.restart();
  await client.ping();
  for (const step of ['cancelTask', 'resolveTask', 'deleteTask']) await client[step]('gone');
  await client.cancelTask('changed');
  await client.desireTask(aTask('new'));
  expect(await untilSynced()).toEqual(['added new', 'changed changed', 'interrupted', 'removed gone']);
});

test('after any commands, watches that began at any time hold what a list gives', async () => {
  const { client } = await stateServer();
  const instanceKey = (lrp) => `${lrp.actualLrpKey.processGuid} ${lrp.actualLrpKey.index} ${lrp.presence}`;
  const guid = (lrp) => lrp.processGuid;
  const verbs = ['claim', 'start.r1', 'start.r1', 'crash', 'fail', 'remove', 'retire', 'remove_evacuating'];
  verbs.push(...['claimed', 'crashed', 'stopped', 'running.r1', 'running.r1'].map((name) => `evacuate_${name}`));
  const command = fc.tuple(
    fc.constantFrom(...verbs, 'desire', 'scale', 'delete'),
    fc.nat(1),
    fc.constantFrom('a', 'b'),
  );

  function send([verb, index, cellId]) {
    if (verb === 'desire') return client.desireLrp(anLrp('web', { instances: 2 }));
    if (verb === 'scale') return client.updateDesiredLrp('web', { instances: index + 1 });
    if (verb === 'delete') return client.removeDesiredLrp('web');
    return client.call(`/v1/actual_lrps/${verb}`, {
      processGuid: 'web',
      index,
      actualLrpKey: { processGuid: 'web', index, domain: 'hive' },
      actualLrpInstanceKey: { cellId, instanceGuid: `on-${cellId}` },
      actualLrpNetInfo: { address: '127.0.0.1' },
      errorMessage: 'oops',
    });
  }

  const [actual, desired] = [[], []];
  for (const commands of fc.sample(fc.array(command, { minLength: 25, maxLength: 25 }), { seed: SEED, numRuns: 12 })) {
    actual.push(mirror((signal) => client.watchActualLrps({ signal }), instanceKey));
    desired.push(mirror((signal) => client.watchDesiredLrps({ signal }), guid));
    for (const each of [['desire'], ...commands]) {
      await send(each).catch((error) => expect(error.name).toBe('BbsError'));
    }
    const [instances, lrps] = [byKey(await client.actualLrps(), instanceKey), byKey(await client.desiredLrps(), guid)];
    for (const { records } of actual) await expect.poll(() => records, { timeout: 10_000 }).toEqual(instances);
    for (const { records } of desired) await expect.poll(() => records, { timeout: 10_000 }).toEqual(lrps);
  }
  expect(actual.flatMap(({ types }) => types)).not.toContain('interrupted');
});
