import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runInNewContext } from 'node:vm';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import * as model from '../../src/model/index.js';

const { attempt, create, desiredLrpView, run, serial, taskView } = model;
const ROOT = join(import.meta.dirname, '../..');

const leaf = run({ path: 'p', user: 'u' });
const limited = (fields, action) => ({ timeoutAction: { ...fields, action } });
const nested = (outer, inner) => attempt(limited(outer, serial(limited(inner, leaf))));

test('times of 2016 are rounded up to milliseconds, at every depth', () => {
  const action = nested({ deprecatedTimeoutNs: 1n }, { deprecatedTimeoutNs: 2_000_001n });
  const wanted = nested({ deprecatedTimeoutNs: 1n, timeoutMs: 1n }, { deprecatedTimeoutNs: 2_000_001n, timeoutMs: 3n });
  const lrp = model.desiredLrpFrom2016(create('DesiredLRP', { monitor: action, deprecatedStartTimeoutS: 7 }));
  expect([lrp.monitor, lrp.startTimeoutMs]).toEqual([wanted, 7000n]);
  expect(model.taskDefinitionFrom2016(create('TaskDefinition', { action })).action).toEqual(wanted);
});

test("a read of 2016 gets today's record with old times and downloads, and without credentials", () => {
  const lrp = create('DesiredLRP', {
    action: nested({ timeoutMs: 2n ** 62n }, { timeoutMs: 3n }),
    startTimeoutMs: 1n,
    imagePassword: 'secret',
    metricTags: { source_id: { static: 'm' } },
    imageLayers: [{ url: 'u', destinationPath: 'd', layerType: model.ImageLayer_Type.SHARED }],
  });
  const original = model.copy('DesiredLRP', lrp);
  expect(desiredLrpView(lrp, '2016-v0')).toEqual(
    create('DesiredLRP', {
      action: nested(
        { timeoutMs: 2n ** 62n, deprecatedTimeoutNs: 2n ** 63n - 1n },
        { timeoutMs: 3n, deprecatedTimeoutNs: 3_000_000n },
      ),
      setup: serial(model.parallel(model.download({ from: 'u', to: 'd', cacheKey: 'u' }))),
      startTimeoutMs: 1n,
      deprecatedStartTimeoutS: 1,
      metricsGuid: 'm',
      metricTags: lrp.metricTags,
    }),
  );
  expect(lrp).toEqual(original);
  const event = model.desiredLrpEventView(
    { type: 'desired_lrp_changed', data: { before: lrp, after: lrp } },
    '2016-v0',
  );
  expect(event.data.after).toEqual(desiredLrpView(lrp, '2016-v0'));
});

test.each(['r3', 'r2', 'events-r0', '2016-v1', '2016-v0'])('the view %s of a plain record is that record', (view) => {
  const lrp = create('DesiredLRP', { action: serial(leaf, leaf) });
  const task = create('Task', { taskDefinition: { action: serial(leaf) } });
  expect(desiredLrpView(lrp, view)).toBe(lrp);
  expect(taskView(task, view)).toBe(task);
});

test('a convergence pass sorts each instance by the first rule that fits', () => {
  const key = (processGuid, index, domain = 'fresh') => ({ processGuid, index, domain });
  const on = (cellId, ...at) => model.runningActualLrp(key(...at), { cellId, instanceGuid: 'i' }, { address: 'a' }, 1n);
  const [healthy, lost, extra] = [on('here', 'web', 0), on('gone', 'web', 1), on('here', 'web', 5)];
  const [orphan, unsure] = [on('gone', 'old', 0), on('here', 'other', 0, 'stale')];
  const waiting = model.unclaimedActualLrp(key('web', 2), 1n);
  const crashed = { ...model.unclaimedActualLrp(key('web', 3), 1n), state: 'CRASHED', crashCount: 3 };
  const input = {
    desiredLrps: [create('DesiredLRP', { processGuid: 'web', domain: 'fresh', instances: 5 })],
    actualLrps: [healthy, lost, waiting, crashed, extra, orphan, unsure],
    domains: new Set(['fresh']),
    cells: new Set(['here']),
  };
  expect(model.calculateConvergence(input, model.STALE_UNCLAIMED_NS + 2n)).toEqual({
    extraIndices: [extra, orphan],
    missingIndices: [create('ActualLRPKey', key('web', 4))],
    missingCells: [lost],
    restartableCrashes: [crashed],
    staleUnclaimed: [waiting],
  });
});

test('a group event has the key of the copy that stands for the group', () => {
  const side = (state, instanceGuid) => ({ state, actualLrpInstanceKey: { instanceGuid } });
  const actualLrpGroup = { instance: side('CLAIMED', 'new'), evacuating: side('RUNNING', 'old') };
  expect(
    model.eventKey({ type: 'actual_lrp_created', data: create('ActualLRPCreatedEvent', { actualLrpGroup }) }),
  ).toBe('old');
});

test('errors keep their type and text through a response', () => {
  const through = (error) => model.errorFromMessage(model.copy('Error', model.errorToMessage(error)));
  expect(through(model.taskTransitionError(1, 4))).toMatchObject({
    type: 'InvalidStateTransition',
    message: 'Cannot transition from Pending to Resolving',
  });
  expect(through(model.standardError('DeserializeJSON'))).toMatchObject({ type: 'InvalidJSON' });
  expect(through(new Error('odd'))).toMatchObject({ type: 'UnknownError', message: 'odd' });
});

test("a task's summary leaves out its definition", () => {
  const task = create('Task', { taskGuid: 't', state: 2, taskDefinition: { imagePassword: 'secret' } });
  expect(model.taskSummary(task)).toEqual({ taskGuid: 't', domain: '', state: 'Running', cellId: '' });
});

test("it runs with only a browser's globals, and without eval", async () => {
  const entryPoints = [join(ROOT, 'src/model/index.ts')];
  const { outputFiles } = await build({
    entryPoints,
    bundle: true,
    platform: 'browser',
    globalName: 'm',
    write: false,
  });
  const use = `m.toJSON('File', m.copy('File', m.fromJSON('File', '{"path":"é"}')))`;
  const globals = { TextEncoder, TextDecoder, atob, btoa };
  const json = runInNewContext(`${outputFiles[0].text};${use}`, globals, { contextCodeGeneration: { strings: false } });
  expect(json).toBe('{"path":"é","content":""}');
});

test('the docs name every exported value', () => {
  const pages = ['reference/model', 'guides/coming-from-go'];
  const docs = pages.map((page) => readFileSync(join(ROOT, `docs/${page}.md`), 'utf8')).join();
  expect(Object.keys(model).filter((name) => !docs.includes(`\`${name}`))).toEqual([]);
});
