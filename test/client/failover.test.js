// What skep's own client and the BBS client have in common: finding the active server.
import { once } from 'node:events';
import http from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ApiClient } from '../../src/client/api-client.js';
import { clientOf, rawServer } from './support.js';

const WRITE = { method: 'POST', path: '/api/v1/things' };

async function serverOf(answer) {
  const server = http.createServer((request, response) => {
    found.calls++;
    request.resume();
    answer(response, request);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const found = { url: `http://127.0.0.1:${server.address().port}`, calls: 0 };
  return found;
}

const standBy = (response) => response.writeHead(503).end('{"error":{"type":"Unavailable","message":"a standby"}}');
const serve = (response, { url }) =>
  url === WRITE.path ? response.end('{}') : response.setHeader('content-type', 'application/x-protobuf').end();

function apiWriter(urls) {
  const client = new ApiClient({ urls });
  return () => client.call(WRITE, {});
}

function bbsWriter(urls) {
  const client = clientOf(urls, { attempts: 1 });
  return () => client.cancelTask('t');
}

describe.each([
  ['ApiClient', apiWriter],
  ['BbsClient', bbsWriter],
])('%s', (_, writerTo) => {
  test('a call that hears from a standby after another call found the active server goes there too', async () => {
    const held = [];
    const standby = await serverOf((response) => held.push(response) === 2 && standBy(held[0]));
    const active = await serverOf(serve);
    const write = writerTo([standby.url, active.url]);
    const calls = [write(), write()];
    await Promise.race(calls);
    standBy(held[1]);
    await Promise.all(calls);
    await write();
    expect([standby.calls, active.calls]).toEqual([2, 3]);
  });

  test('a late answer of a standby does not lead later calls away from the active server', async () => {
    const held = [];
    const first = await serverOf((response) => held.push(response) === 2 && standBy(held[0]));
    const [second, active] = [await serverOf(standBy), await serverOf(serve)];
    const write = writerTo([first.url, second.url, active.url]);
    const calls = [write(), write()];
    await Promise.race(calls);
    standBy(held[1]);
    await Promise.all(calls);
    const before = second.calls;
    await write();
    expect([first.calls, second.calls]).toEqual([2, before]);
  });

  test('a write goes past a server that accepts connections but finishes no handshake', async () => {
    const [frozen, active] = [await rawServer(() => {}), await serverOf(serve)];
    await writerTo([frozen.url.replace('http:', 'https:'), active.url])();
    expect(active.calls).toBe(1);
  });

  test.each([
    ['a broken connection', (response) => response.destroy()],
    ["a proxy's 502", (response) => response.writeHead(502).end('<h1>Bad Gateway</h1>')],
  ])('after %s a write is not sent again, and the next call begins elsewhere', async (_, answer) => {
    const [broken, active] = [await serverOf(answer), await serverOf(serve)];
    const write = writerTo([broken.url, active.url]);
    await expect(write()).rejects.toThrow('the change may or may not have been made');
    expect(active.calls).toBe(0);
    await write();
    expect([broken.calls, active.calls]).toEqual([1, 1]);
  });
});
