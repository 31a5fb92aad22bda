import { once } from 'node:events';
import http from 'node:http';
import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { encode } from '../../src/model/index.js';
import { anLrp, clientOf, collect, rawServer, stateServer } from './support.js';

const HEAD = 'HTTP/1.1 200 OK\r\nContent-Type: text/event-stream; charset=utf-8\r\nTransfer-Encoding: chunked\r\n\r\n';

/** As Diego frames it: the size line ends in a bare semicolon. */
const chunk = (text) => `${text.length.toString(16)};\r\n${text}\r\n`;

function created(taskGuid) {
  const data = Buffer.from(encode('TaskCreatedEvent', { task: { taskGuid } })).toString('base64');
  return chunk(`id: 0\nevent: task_created\ndata: ${data}\n\n`);
}

const guidsOf = (events) => events.map((event) => event.data.task.taskGuid);

test("reads Diego's framing, which node:http refuses, however it is cut up", async () => {
  const body =
    created('a') + chunk(': heartbeat\n\nevent: from_the_future\ndata: AA==\n\n') + created('b') + '0\r\n\r\n';
  const { url } = await rawServer(async (socket) => {
    for (const character of HEAD + body) await setImmediate(socket.write(character));
    socket.end();
  });
  expect(guidsOf(await collect(clientOf(url).taskEvents()))).toEqual(['a', 'b']);
  const [refusal] = await once(
    http.get(url, (response) => response.on('error', () => {}).resume()),
    'error',
  );
  expect(refusal.code).toMatch(/^HPE_/);
});

test('a connection that breaks is an error, after the events that came whole', async () => {
  const { url } = await rawServer((socket) => socket.end(HEAD + created('a') + created('b').slice(0, 20)));
  const seen = [];
  await expect(collect(clientOf(url).taskEvents(), seen)).rejects.toMatchObject({ name: 'ConnectionError' });
  expect(guidsOf(seen)).toEqual(['a']);
});

test.each(['nonsense\r\n', '1\r\ntoo long\r\n', 'f'.repeat(20_000)])('refuses broken framing (%#)', async (body) => {
  const { url } = await rawServer((socket) => socket.write(HEAD + body));
  await expect(collect(clientOf(url).taskEvents())).rejects.toMatchObject({ type: 'InvalidResponse' });
});

test('leaving the loop, closing and aborting each hang up', async () => {
  const server = await rawServer((socket) => socket.write(HEAD + created('a')));
  const client = clientOf(server.url);
  for await (const event of client.taskEvents()) if (event) break;
  const closed = client.taskEvents();
  for await (const event of closed) if (event) closed.close();
  const aborter = new AbortController();
  const abortAtFirst = async () => {
    for await (const event of client.taskEvents({ signal: aborter.signal })) aborter.abort(event.type);
  };
  await expect(abortAtFirst()).rejects.toBe('task_created');
  await expect.poll(() => server.sockets.map((socket) => socket.destroyed)).toEqual([true, true, true]);
});

test("follows a real server's instance and group streams, filtered by cell", async () => {
  const { client } = await stateServer();
  await client.desireLrp(anLrp('web', { instances: 2 }));
  const streams = [client.lrpEvents({ cellId: 'b' }), client.events('/v1/events.r1', { cellId: 'b' })];
  await Promise.all(streams.map((stream) => stream.ready));
  for (const [index, cellId] of ['a', 'b'].entries()) {
    const actualLrpInstanceKey = { cellId, instanceGuid: cellId };
    await client.call('/v1/actual_lrps/claim', { processGuid: 'web', index, actualLrpInstanceKey });
  }
  const firsts = [];
  for (const stream of streams) for await (const event of stream) if (firsts.push(event)) break;
  expect(firsts).toMatchObject([
    { type: 'actual_lrp_instance_changed', data: { actualLrpKey: { index: 1 } } },
    { type: 'actual_lrp_changed', data: { after: { instance: { actualLrpKey: { index: 1 } } } } },
  ]);
});
