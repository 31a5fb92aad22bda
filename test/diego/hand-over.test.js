// Go's gRPC client sends a call again only if the server says that it never began it. Any other failure of a renewal
// makes the auctioneer exit.
import { once } from 'node:events';
import { connect } from 'node:http2';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../src/platform/clock.js';
import { serveLocket } from '../../src/server/diego/locket-calls.js';
import { UnavailableError } from '../../src/server/engine/commit-loop.js';
import { sandbox } from '../support/cluster.js';
import { addressOf, LOCKET } from './support.js';

const EMPTY_MESSAGE = Buffer.alloc(5);

function call(address) {
  const session = connect(`http://${address}`).on('error', () => {});
  onTestFinished(() => session.destroy());
  const headers = { ':method': 'POST', ':path': '/models.Locket/Lock', 'content-type': 'application/grpc' };
  const stream = session.request(headers).on('error', () => {});
  const outcome = new Promise((resolve) => {
    session.once('goaway', (_code, lastStreamId) => resolve(lastStreamId < stream.id ? 'not begun' : 'begun'));
    stream.once('response', () => resolve('answered'));
    session.once('close', () => resolve('cut off'));
  });
  return { session, stream, outcome };
}

test('a server that stops hands back the calls that are under way', async () => {
  const server = await sandbox().server(...LOCKET);
  const { session, outcome } = call(await addressOf(server));
  await once(session, 'connect');
  await new Promise((resolve) => session.ping(resolve));
  await server.stop('SIGTERM');
  expect(await outcome).toBe('not begun');
});

test('so does one that loses its store', async () => {
  let listener;
  const engine = {
    isServing: true,
    listen: (one) => ((listener = one), () => {}),
    record() {
      setImmediate(() => setImmediate(listener.interrupted));
      return Promise.reject(new UnavailableError('the lease has lapsed'));
    },
  };
  const parts = { engine, clock: systemClock };
  const port = createServer((socket) => serveLocket(socket, () => ({ role: 'admin', name: 'admin' }), parts));
  await once(port.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void port.close());
  const { stream, outcome } = call(`127.0.0.1:${port.address().port}`);
  stream.end(EMPTY_MESSAGE);
  expect(await outcome).toBe('not begun');
});
