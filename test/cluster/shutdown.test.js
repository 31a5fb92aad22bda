import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sandbox } from '../support/cluster.js';

// It logs its stop signal, and takes a while over it, so one that was signalled too early would show.
const SERVICE = `
  const [name, log, upstream] = process.argv.slice(1);
  const say = (line) => require('fs').appendFileSync(log, name + ' ' + line + '\\n');
  require('http').createServer((request, response) => {
    if (request.url !== '/slow') return response.end('hello');
    response.write('begun ');
    const wait = setInterval(() => require('fs').existsSync(log + '.go') && (clearInterval(wait), response.end('and finished')), 20);
  }).listen(process.env.PORT);
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGQUIT']) process.on(signal, async () => {
    say(signal);
    console.log('cleaning up');
    if (upstream) say(await fetch(upstream).then((answer) => answer.text()));
    setTimeout(() => (say('done'), process.exit()), 300);
  });`;

async function shop() {
  const box = sandbox();
  const log = join(box.scratch(), 'log');
  const server = await box.server();
  const client = ['--server', server.url];
  const [cell, router] = await Promise.all([
    box.cell(server, 'a'),
    box.daemon([
      'router',
      '--insecure',
      ...client,
      '--listen',
      '127.0.0.1:0',
      '--data-dir',
      join(box.folder, 'router'),
    ]),
  ]);
  const service = (name, ...more) => ({ command: [process.execPath, '-e', SERVICE, name, log, ...more], port: 8080 });
  const services = {
    db: { ...service('db'), stop: { signal: 'SIGINT' } },
    api: { ...service('api'), after: ['migrate'] },
    web: {
      ...service('web', 'http://${{ services.api.host }}:${{ services.api.port }}'),
      after: ['api'],
      routes: ['*'],
      stop: { signal: 'SIGQUIT' },
    },
  };
  writeFileSync(
    join(box.folder, 'skep.yaml'),
    JSON.stringify({ app: 'shop', services, jobs: { migrate: { command: 'true', after: ['db'] } } }),
  );
  const applied = await box.skep(['apply', ...client]);
  expect(applied.code, applied.stderr).toBe(0);
  await cell.stop();
  const stopWorkloads = () =>
    box.skep(['cell', '--insecure', ...client, '--data-dir', cell.dataDir, '--stack', 'host=host', '--stop-workloads']);
  return { server, cell, router, log, stopWorkloads, lines: () => readFileSync(log, 'utf8').trim().split('\n') };
}

const IN_ORDER = ['web SIGQUIT', 'web hello', 'web done', 'api SIGTERM', 'api done', 'db SIGINT', 'db done'];

test('a shutdown lets requests finish, stops clients before what they come after, and all comes back', async () => {
  const { cell, router, log, stopWorkloads, lines } = await shop();
  const slow = await fetch(`${router.url}/slow`);
  const stopping = stopWorkloads();
  const status = async () => (await fetch(router.url)).status;
  await expect.poll(status).toBe(503);
  expect(lines).toThrow(/ENOENT/);
  writeFileSync(`${log}.go`, '');
  expect(await slow.text()).toBe('begun and finished');
  expect((await stopping).code).toBe(0);
  expect(lines()).toEqual(IN_ORDER);

  await cell.restart();
  await expect.poll(status).toBe(200);
});

test('the order holds when the server is away', async () => {
  const { server, stopWorkloads, lines } = await shop();
  await server.stop();
  expect((await stopWorkloads()).code).toBe(0);
  expect(lines()).toEqual(IN_ORDER);
});

test('it stops nothing under a cell that runs, and needs no cluster', async () => {
  const box = sandbox();
  const cell = await box.cell(await box.server(), 'a');
  const refused = await box.skep(['cell', '--insecure', '--data-dir', cell.dataDir, '--stop-workloads']);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('in use by another cell') });
  expect((await box.skep(['cell', '--stop-workloads'])).code).toBe(0);
});
