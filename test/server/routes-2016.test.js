import { afterAll, beforeAll, expect, test } from 'vitest';
import { Task_State } from '../../src/model/schemas.js';
import { anLrp, aTask, bbsAt, ROUTES, send, shell } from '../support/bbs.js';
import { sandbox } from '../support/cluster.js';

const box = sandbox(afterAll);
let server, bbs;
beforeAll(async () => {
  server = await box.server('--no-placement', '--no-convergence');
  bbs = bbsAt(server.url);
});

const lrp2016 = (processGuid, fields) => anLrp(processGuid, { metricTags: {}, ...fields });
const CACHED = {
  legacyDownloadUser: 'vcap',
  cachedDependencies: [{ name: 'kit', from: 'http://127.0.0.1:1/kit', to: '/kit', cacheKey: 'kit' }],
};
const keyOf = (processGuid) => ({
  actualLrpKey: { processGuid, index: 0, domain: 'test' },
  actualLrpInstanceKey: { instanceGuid: 'i', cellId: 'gone' },
});
const start = (processGuid) =>
  bbs.call('/v1/actual_lrps/start', { ...keyOf(processGuid), actualLrpNetInfo: { address: '192.0.2.1' } });
const names = (events) => events.map(({ name }) => name);

test('every route of both eras is served', async () => {
  const statuses = await Promise.all(
    ROUTES.map(async (route) => [route.path, (await send(server.url, route, Buffer.alloc(0))).destroy().statusCode]),
  );
  expect(statuses.filter(([, status]) => status !== 200)).toEqual([]);
});

test("a 2016 LRP's timeouts read right in both eras", async () => {
  const action = { timeoutAction: { deprecatedTimeoutNs: 1n, action: shell('true') } };
  await bbs.call('/v1/desired_lrp/desire', { desiredLrp: lrp2016('old', { action, deprecatedStartTimeoutS: 7 }) });
  const read = async (suffix) =>
    (await bbs.call(`/v1/desired_lrps/get_by_process_guid${suffix}`, { processGuid: 'old' })).desiredLrp;
  expect(await read('.r1')).toMatchObject({
    deprecatedStartTimeoutS: 7,
    action: { timeoutAction: { deprecatedTimeoutNs: 1n } },
    routes: {},
  });
  expect(await read('.r3')).toMatchObject({ startTimeoutMs: 7000n, action: { timeoutAction: { timeoutMs: 1n } } });
});

test("today's LRP reads in 2016's units, without its image credentials", async () => {
  const desiredLrp = anLrp('new', { startTimeoutMs: 1500n, imageUsername: 'me', imagePassword: 'secret' });
  await bbs.call('/v1/desired_lrp/desire.r2', { desiredLrp });
  const { desiredLrps } = await bbs.call('/v1/desired_lrps/list.r1', { processGuids: ['new'] });
  expect(desiredLrps).toMatchObject([{ deprecatedStartTimeoutS: 2, imagePassword: '', metricsGuid: 'new' }]);
});

test('reads without a suffix fold cached dependencies into downloads', async () => {
  await bbs.call('/v1/desired_lrp/desire', { desiredLrp: lrp2016('cached', CACHED) });
  await bbs.call('/v1/tasks/desire', aTask('cached', CACHED));
  const downloads = { parallelAction: { actions: [{ downloadAction: { artifact: 'kit', user: 'vcap' } }] } };
  const { desiredLrp } = await bbs.call('/v1/desired_lrps/get_by_process_guid', { processGuid: 'cached' });
  const { task } = await bbs.call('/v1/tasks/get_by_task_guid', { taskGuid: 'cached' });
  expect(desiredLrp).toMatchObject({ cachedDependencies: [], setup: { serialAction: { actions: [downloads] } } });
  expect(task.taskDefinition.action.serialAction.actions).toMatchObject([downloads, shell('true')]);
  expect((await bbs.call('/v1/tasks/get_by_task_guid.r1', { taskGuid: 'cached' })).task.taskDefinition).toMatchObject(
    CACHED,
  );
});

test.each([
  {
    path: '/v1/desired_lrp/desire',
    request: { desiredLrp: lrp2016('x', { cpuWeight: 101 }) },
    want: 'InvalidRequest: Invalid field: cpu_weight',
  },
  {
    path: '/v1/desired_lrp/desire',
    request: { desiredLrp: lrp2016('x', { memoryMb: -1 }) },
    want: 'InvalidRecord: Invalid field: memory_mb',
  },
  {
    path: '/v1/desired_lrp/desire',
    request: { desiredLrp: lrp2016('x', { environmentVariables: [{ value: 'v' }] }) },
    want: 'InvalidRecord',
  },
  {
    path: '/v1/desired_lrp/desire.r2',
    request: { desiredLrp: lrp2016('x') },
    want: 'InvalidRequest: Invalid field: metric_tags',
  },
  { path: '/v1/tasks/desire', request: aTask('x', { diskMb: -1 }), want: 'InvalidRequest: Invalid field: disk_mb' },
])('$path has the rules of its era: $want', async ({ path, request, want }) => {
  expect((await bbs.ask(path, request)).error).toContain(want);
});

test('the streams of 2016 carry only names that its clients know', async () => {
  const paths = ['/v1/events', '/v1/desired_lrp_events', '/v1/actual_lrp_events', '/v1/task_events', '/v1/events.r1'];
  const [all, desired, actual, tasks, today] = await Promise.all(paths.map((path) => bbs.subscribe(path)));
  await bbs.call('/v1/desired_lrp/desire', { desiredLrp: lrp2016('watched', CACHED) });
  await start('watched');
  await bbs.call('/v1/actual_lrps/crash', { ...keyOf('watched'), errorMessage: 'boom' });
  await bbs.call('/v1/desired_lrp/remove', { processGuid: 'watched' });
  await bbs.call('/v1/tasks/desire', aTask('watched'));

  const [created, changed, removed] = ['created', 'changed', 'removed'].map((verb) => `actual_lrp_${verb}`);
  await expect
    .poll(() => names(all))
    .toEqual(['desired_lrp_created', created, changed, changed, 'desired_lrp_removed', removed]);
  await expect.poll(() => names(actual)).toEqual([created, changed, changed, removed]);
  await expect.poll(() => names(desired)).toEqual(['desired_lrp_created', 'desired_lrp_removed']);
  await expect.poll(() => names(tasks)).toEqual(['task_created']);
  await expect.poll(() => names(today)).toContain('actual_lrp_crashed');
  expect([all[0].desiredLrp.cachedDependencies.length, desired[0].desiredLrp.cachedDependencies.length]).toEqual([
    0, 1,
  ]);
});

test('a converge call makes the instance of a missing cell suspect, and a group shows the one further along', async () => {
  await bbs.call('/v1/desired_lrp/desire', { desiredLrp: lrp2016('lost') });
  await start('lost');
  await bbs.call('/v1/lrps/converge');
  expect(await bbs.instances('lost')).toMatchObject([
    { state: 'UNCLAIMED', presence: 0 },
    { state: 'RUNNING', presence: 2 },
  ]);
  const group = async () =>
    (await bbs.call('/v1/actual_lrp_groups/get_by_process_guid_and_index', { processGuid: 'lost' })).actualLrpGroup;
  expect((await group()).instance.presence).toBe(2);

  await start('lost');
  expect(await bbs.instances('lost')).toHaveLength(2);
  await bbs.call('/v1/actual_lrps/crash', { ...keyOf('lost'), errorMessage: 'boom' });
  expect((await group()).instance).toMatchObject({ state: 'UNCLAIMED', crashCount: 0 });
});

test("converging tasks honours the caller's durations", async () => {
  const HOUR = 3_600_000_000_000n;
  const converge = (expirePendingTaskDuration, expireCompletedTaskDuration) =>
    bbs.call('/v1/tasks/converge', { kickTaskDuration: HOUR, expirePendingTaskDuration, expireCompletedTaskDuration });
  await bbs.call('/v1/tasks/desire', aTask('slow'));
  await converge(HOUR, HOUR);
  expect((await bbs.task('slow')).state).toBe(Task_State.Pending);
  await converge(0n, HOUR);
  expect((await bbs.task('slow')).failureReason).toBe('not started within time limit');
  await converge(0n, 0n);
  await expect(bbs.task('slow')).rejects.toThrow('ResourceNotFound');
});
