import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { HeldResults } from '../../src/cell/builds/held-results.js';
import { systemClock } from '../../src/platform/clock.js';
import { sandbox } from '../support/cluster.js';

test('layers that a build only borrowed are given back when it ends, though their own build went meanwhile', async () => {
  const server = createServer((_, response) => response.end('{"builds":["old"]}')).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const target = () => ({ urls: [`http://127.0.0.1:${server.address().port}`] });
  const results = new HeldResults({ folder: sandbox().folder, target, clock: systemClock });
  const release = () => results.releaseUnneeded(new AbortController().signal);
  const reusable = [{ digest: 'layer' }];

  results.hold('old', { app: 'shop', blobs: ['layer'], digest: 'first' });
  results.hold('new', { app: 'shop', blobs: ['layer'], reusable, bases: [] });
  await release();
  expect([...results.heldBlobs()]).toEqual(['layer']);
  results.hold('new', { app: 'shop', blobs: ['other'], digest: 'second' }, { replace: true });
  expect([await release(), await release()]).toMatchObject([[{ reusable }], []]);
});
