import { once } from 'node:events';
import net from 'node:net';
import { onTestFinished } from 'vitest';
import { BbsClient } from '../../src/client/index.js';
import { run } from '../../src/model/index.js';
import { sandbox } from '../support/cluster.js';

const action = run({ path: '/bin/true', user: 'bee' });

export const anLrp = (processGuid, fields) => ({
  processGuid,
  domain: 'hive',
  rootFs: 'preloaded:base',
  instances: 1,
  action,
  metricTags: { source_id: { static: processGuid } },
  ...fields,
});

export const aTask = (taskGuid, domain = 'hive') => ({
  taskGuid,
  domain,
  taskDefinition: { rootFs: 'preloaded:base', action },
});

export function clientOf(urls, options) {
  const client = new BbsClient({ urls: [urls].flat(), ...options });
  onTestFinished(() => client.close());
  return client;
}

/** A server that places nothing, and a client of it. */
export async function stateServer() {
  const box = sandbox();
  const server = await box.server('--no-placement', '--no-convergence');
  return { box, server, client: clientOf(server.url) };
}

/** A TCP server that hands each request's first bytes to `answer`. */
export async function rawServer(answer) {
  const requests = [];
  const sockets = [];
  const server = net.createServer({ noDelay: true }, (socket) => {
    sockets.push(socket.on('error', () => {}));
    socket.once('data', (bytes) => answer(socket, requests.push(bytes.toString('latin1'))));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => (sockets.forEach((socket) => socket.destroy()), server.close());
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, sockets, close };
}

export async function collect(iterable, into = []) {
  for await (const item of iterable) into.push(item);
  return into;
}
