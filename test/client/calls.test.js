import { expect, test } from 'vitest';
import { ROUTES } from '../../src/client/bbs/routes.js';
import { BbsClient, BbsError, ConnectionError } from '../../src/client/index.js';
import { Task_State } from '../../src/model/index.js';
import { anLrp, aTask, clientOf, rawServer, stateServer } from './support.js';

const answerWith =
  (status, type = 'application/x-protobuf') =>
  (socket) =>
    socket.end(`HTTP/1.1 ${status} X\r\nContent-Type: ${type}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n`);

test('an LRP is desired, read, updated and removed', async () => {
  const { client } = await stateServer();
  await client.desireLrp(anLrp('web'));
  await client.updateDesiredLrp('web', { instances: 2 });
  expect(await client.desiredLrp('web')).toMatchObject({ instances: 2, modificationTag: { index: 1 } });
  expect(await client.schedulingInfo('web')).toEqual((await client.schedulingInfos())[0]);
  expect(await client.routingInfos()).toMatchObject([{ processGuid: 'web', rootFs: '' }]);
  await client.retireActualLrp({ processGuid: 'web', index: 1, domain: 'hive' });
  expect(await client.actualLrps({ processGuid: 'web' })).toMatchObject([{ actualLrpKey: { index: 0 } }]);
  await expect(client.desireLrp(anLrp('web'))).rejects.toMatchObject({ type: 'ResourceExists' });
  await client.removeDesiredLrp('web');
  await expect(client.desiredLrp('web')).rejects.toMatchObject({ name: 'BbsError', type: 'ResourceNotFound' });
});

test('a task goes through its life, and domains and cells are listed', async () => {
  const { client } = await stateServer();
  await client.desireTask(aTask('t'));
  expect((await client.call('/v1/tasks/start', { taskGuid: 't', cellId: 'c' })).shouldStart).toBe(true);
  await client.cancelTask('t');
  await client.resolveTask('t');
  expect((await client.task('t')).state).toBe(Task_State.Resolving);
  await client.deleteTask('t');
  await client.upsertDomain('hive', 0);
  expect(await Promise.all([client.tasks(), client.domains(), client.cells(), client.ping()])).toEqual([
    [],
    ['hive'],
    [],
    true,
  ]);
});

test('the server knows every route of the client', async () => {
  const { client } = await stateServer();
  for (const path of Object.keys(ROUTES)) {
    const outcome = await client.call(path, {}).then(
      () => 'answered',
      (error) => error.type,
    );
    expect(['answered', 'InvalidRequest'], path).toContain(outcome);
  }
});

test('a write moves on from a server that is down or standing by, and stays with the active one', async () => {
  const [down, standby, active] = await Promise.all([503, 503, 200].map((status) => rawServer(answerWith(status))));
  down.close();
  const client = clientOf([down.url, standby.url, active.url], { token: 'secret' });
  await client.desireTask(aTask('t'));
  await client.cancelTask('t', { traceId: 'trace-1' });
  expect([standby.requests.length, active.requests.length]).toEqual([1, 2]);
  expect(active.requests[1]).toMatch(/authorization: Bearer secret[^]*x-vcap-request-id: trace-1/);
});

test('a broken connection repeats a read, but never a write', async () => {
  const server = await rawServer((socket) => socket.destroy());
  const client = clientOf(server.url);
  await expect(client.desireTask(aTask('t'))).rejects.toMatchObject({ name: 'ConnectionError', maybeApplied: true });
  expect(server.requests).toHaveLength(1);
  await expect(client.tasks()).rejects.toBeInstanceOf(ConnectionError);
  expect(server.requests).toHaveLength(4);
});

test('a write that reached no server says so', async () => {
  const down = await rawServer(() => {});
  down.close();
  const message = `cannot reach the server at ${down.url} (connection refused)`;
  await expect(clientOf(down.url).cancelTask('t')).rejects.toMatchObject({ message, maybeApplied: false });
});

test('a silent server gives a timeout, or the reason of an abort', async () => {
  const aborter = new AbortController();
  const [silent, aborting] = await Promise.all([rawServer(() => {}), rawServer(() => aborter.abort('enough'))]);
  const impatient = clientOf(silent.url, { timeoutMs: 30, attempts: 1 });
  await expect(impatient.ping()).rejects.toMatchObject({ type: 'Timeout' });
  await expect(impatient.taskEvents().ready).rejects.toMatchObject({ type: 'Timeout' });
  await expect(clientOf(aborting.url).ping({ signal: aborter.signal })).rejects.toBe('enough');
});

test.each([
  [401, 'application/json', 'Unauthorized'],
  [403, 'application/json', 'Unauthorized'],
  [404, 'text/plain', 'InvalidResponse'],
  [200, 'text/html', 'InvalidResponse'],
])('status %i with %s is %s, for calls and streams', async (status, contentType, type) => {
  const client = clientOf((await rawServer(answerWith(status, contentType))).url);
  for (const attempt of [() => client.tasks(), () => client.watchTasks().next()]) {
    const error = await attempt().catch((thrown) => thrown);
    expect([error.constructor, error.type]).toEqual([BbsError, type]);
  }
});

test('a client needs the URLs of servers', () => {
  expect(() => new BbsClient({ urls: [] })).toThrow('at least one server');
  expect(() => new BbsClient({ urls: ['localhost:8889'] })).toThrow('starts with http://');
});
