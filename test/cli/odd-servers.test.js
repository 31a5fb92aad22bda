import { once } from 'node:events';
import { mkdirSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { sandbox } from '../support/cluster.js';

async function serve(answer) {
  const server = createServer(answer);
  onTestFinished(() => server.close().closeAllConnections());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

test.each([['status'], ['logs', 'shop']])('%s says so when --server names a web app', async (...command) => {
  const url = await serve((_, response) => response.end('<!doctype html>\n<title>Shop</title>\n'));
  expect(await sandbox().skep([...command, '--server', url])).toMatchObject({
    code: 1,
    stderr: `skep: ${url} did not answer in JSON: is it a skep server?\n`,
  });
});

test.each([['backup'], ['volume', 'restore', 'shop/db', '--dump']])(
  'Ctrl-C leaves no part of the file that %s downloads',
  async (...command) => {
    const box = sandbox();
    const folder = join(box.folder, 'downloads');
    mkdirSync(folder);
    const url = await serve((_, response) => response.write('the first rows'));
    const { child } = box.start([...command, join(folder, 'file'), '--server', url]);
    await expect.poll(() => readdirSync(folder)).toHaveLength(1);
    child.kill('SIGINT');
    expect(await once(child, 'exit')).toEqual([null, 'SIGINT']);
    expect(readdirSync(folder)).toEqual([]);
  },
);
