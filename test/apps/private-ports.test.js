// In a network namespace, since it takes nearly every private port.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { isolated } from '../containers/isolated.js';
import { sandbox } from '../support/cluster.js';
import { startRouter } from '../router/support.js';
import { apply, cluster, SERVER, statusOf } from './support.js';

const FREE = 24_321;

async function squat() {
  const ports = Array.from({ length: 10_000 }, (_, at) => 20_000 + at).filter((port) => port !== FREE);
  const servers = ports.map((port) => createServer().listen(port, '127.0.0.1'));
  onTestFinished(() => servers.forEach((server) => server.close()));
  await Promise.all(servers.map((server) => once(server, 'listening')));
}

isolated(import.meta, () => {
  test('a service with a volume gets a private port on which no other program listens', async () => {
    const box = sandbox();
    await squat();
    await box.dev();
    const db = { command: [process.execPath, '-e', SERVER], port: 5432, volumes: { data: 'data' } };
    const { code, stdout, stderr } = await apply(box, { services: { db } });
    expect(code, stdout + stderr).toBe(0);
    expect((await statusOf(box)).services[0].instances).toMatchObject([{ address: `127.0.0.1:${FREE}` }]);
  });

  test("so does one whose address is a router's, before any cell has joined", async () => {
    const box = sandbox();
    await squat();
    const { server } = await cluster(box);
    await startRouter(box, server);
    const api = { command: [process.execPath, '-e', SERVER], port: 80 };
    await apply(box, { services: { api, web: { command: 'echo ${{ services.api.port }}; sleep 600' } } }, '--detach');
    await box.cell(server, 'a');
    await expect.poll(async () => (await box.skep(['logs', 'shop/web'])).stdout).toBe(`${FREE}\n`);
  });
});
