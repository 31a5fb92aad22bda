// Outages with real processes, in each of which every view must say the same.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { apply, cluster, statusOf } from '../apps/support.js';
import { freePort, portOf, request, serve, startRouter } from '../router/support.js';
import { sandbox } from '../support/cluster.js';
import { expectEverywhere, listed, problemsOf, webService } from './support.js';

const SLEEPER = { command: 'exec sleep 600', memory: '10MB' };

test('two of three cells die', async () => {
  const box = sandbox();
  const { server, cells } = await cluster(box, 'a', 'b', 'c');
  const manifest = { services: { web: { ...SLEEPER, instances: 6 } } };
  await apply(box, manifest);
  expect(await box.skep(['problems'])).toMatchObject({ code: 0, stdout: 'There are no problems.\n' });
  await Promise.all(cells.slice(0, 2).map((cell) => cell.stop('SIGKILL')));
  await listed(box).toContain('cell-disconnected cell b');
  const again = apply(box, manifest);
  const { status, overview, metrics } = await expectEverywhere(box, server, 'instances-unreachable', 'shop/web');
  expect([status.services[0].healthy, overview.instances.running]).toEqual([2, 2]);
  expect(metrics).toContain('skep_service_healthy_instances{app="shop",service="web"} 2');
  expect(await again).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('shop/web has 4 of 6 instances on cells'),
  });
  await Promise.all(cells.slice(0, 2).map((cell) => cell.restart()));
  await listed(box).toEqual([]);
});

test('a crash loop shows between its attempts', async () => {
  const box = sandbox();
  const { server } = await cluster(box, 'a');
  const starts = join(box.scratch(), 'starts');
  // It stays up until it is told, and so is running whenever a view is asked.
  const command = `echo $$ >> ${starts}; until [ -e ${starts}.$$ ]; do sleep 0.1; done; echo out of luck; exit 3`;
  await apply(box, { services: { web: { command } } });
  const pids = () => readFileSync(starts, 'utf8').trim().split('\n');
  for (const count of [2, 3]) {
    writeFileSync(`${starts}.${pids().at(-1)}`, '');
    await expect.poll(pids).toHaveLength(count);
  }
  const { problem } = await expectEverywhere(box, server, 'crashing', 'shop/web');
  expect(problem).toMatchObject({ severity: 'critical', exitCode: 3, lastLines: ['out of luck'] });
});

test("a route has no router, then its port is another program's, and then its router is lost", async () => {
  const box = sandbox();
  const { server } = await cluster(box, 'a');
  const [squatter, port] = [createServer(), await freePort()];
  await serve(squatter, port);
  const applied = await apply(box, { services: { web: webService(box, { routes: [{ tcp: port }] }) } });
  expect(applied).toMatchObject({ code: 0, stdout: expect.stringMatching(/! web[^]*shop\/web has no router/) });
  await expectEverywhere(box, server, 'no-router', 'shop/web');

  const router = await startRouter(box, server);
  const { problem } = await expectEverywhere(box, server, 'port-unavailable', 'shop/web');
  expect(problem.cause).toContain(`127.0.0.1:${port}: the port is in use`);
  squatter.close();
  await listed(box).toEqual([]);
  const [{ name, status }] = JSON.parse((await box.skep(['routers', '--json'])).stdout);
  expect(status).toBe('ready');

  await router.stop('SIGKILL');
  await listed(box).toEqual([`router-lost router ${name}`, 'no-router shop/web']);
  expect((await box.skep(['routers'])).stdout).toMatch(new RegExp(`${name} +lost`));
  expect((await box.skep(['events'])).stdout).toMatch(new RegExp(`router ${name} +joined[^]*router ${name} +is lost`));
  expect((await box.skep(['routers', 'remove', name])).code).toBe(0);
  await listed(box).toEqual(['no-router shop/web']);
});

test('an instance passes its check, and answers every request with an error', async () => {
  const box = sandbox();
  const { server } = await cluster(box, 'a');
  const router = await startRouter(box, server);
  const cured = join(box.scratch(), 'cured');
  const web = webService(box, { routes: ['app.test'] });
  const handler = `(_, response) => response.writeHead(fs.existsSync('${cured}') ? 200 : 500).end()`;
  const command = [process.execPath, '-e', `http.createServer(${handler}).listen(process.env.PORT, '127.0.0.1')`];
  await apply(box, { services: { web: { ...web, command } } });
  const visits = setInterval(() => request(portOf(router)).catch(() => {}), 200);
  onTestFinished(() => clearInterval(visits));
  const { status } = await expectEverywhere(box, server, 'requests-failing', 'shop/web');
  expect(status.state).toBe('degraded');
  writeFileSync(cured, '');
  await listed(box).toEqual([]);
});

test('a router cannot connect to an instance that passes its check', async () => {
  const box = sandbox();
  const { server } = await cluster(box, 'a');
  const router = await startRouter(box, server);
  const open = join(box.scratch(), 'open');
  const web = webService(box, { routes: ['app.test'], health: { command: 'true' } });
  const command = `until [ -e ${open} ]; do sleep 0.1; done; ${web.command}`;
  await apply(box, { services: { web: { ...web, command } } });
  // No request has been made.
  const { problem, status } = await expectEverywhere(box, server, 'instances-unroutable', 'shop/web');
  expect([problem.cause, status.services[0].healthy]).toEqual([expect.stringContaining('connection refused'), 0]);
  writeFileSync(open, '');
  await listed(box).toEqual([]);
  expect((await request(portOf(router))).status).toBe(200);
});

test('a certificate is near its end, and a clock is wrong', async () => {
  const box = sandbox();
  const { server } = await cluster(box);
  const preload = join(box.folder, 'ahead.cjs');
  writeFileSync(preload, 'const { now } = Date; Date.now = () => now() + 3 * 3600e3 + 60e3;');
  const flags = ['--insecure', '--server', server.url, '--id', 'a', '--data-dir', join(box.folder, 'a')];
  await box.daemon(['cell', ...flags, '--stack', 'host=host'], { env: { NODE_OPTIONS: `--require ${preload}` } });
  await startRouter(box, server, '--tls-listen', '127.0.0.1:0');
  const setCertificate = (days) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', '-'];
    const input = execFileSync('openssl', ['req', '-x509', ...key, '-subj', '/CN=app.test', '-days', days], {
      stdio: 'pipe',
    });
    return box.skep(['secret', 'set', 'shop/tls'], { input });
  };
  await setCertificate('3');
  await apply(box, { services: { web: webService(box, { routes: [{ host: 'app.test', tls: 'tls' }] }) } });
  await expectEverywhere(box, server, 'certificate-expiring', 'shop/web');
  await setCertificate('90');
  await listed(box).toEqual(['clock-wrong cell a']);
  expect(await problemsOf(box)).toMatchObject([{ message: "has a clock that is 3h ahead of the server's" }]);
});

test("a database's cell is drained by force and removed, and its client follows it", async () => {
  const box = sandbox();
  const { server } = await cluster(box);
  const a = await box.cell(server, 'a', '--address', '127.0.0.2');
  const given = join(box.scratch(), 'given');
  const db = { ...SLEEPER, port: 5432, health: { command: 'true' }, volumes: { data: 'data' } };
  const env = { DB: '${{ services.db.host }}' };
  const web = { ...SLEEPER, command: `echo $DB > ${given}; exec sleep 600`, env, rollout: { watch: 0 } };
  await apply(box, { services: { db, web } });
  await box.cell(server, 'b', '--address', '127.0.0.3');
  await box.skep(['drain', 'a', '--detach', '--yes']);
  await listed(box).toEqual(['drain-blocked cell a']);
  await box.skep(['drain', 'a', '--force', '--yes']);
  await a.stop();
  expect(readFileSync(given, 'utf8')).toBe('127.0.0.2\n');
  expect((await box.skep(['cells', 'remove', 'a', '--yes'])).code).toBe(0);
  await expect.poll(() => statusOf(box)).toMatchObject({ state: 'healthy', revision: 2, problems: [] });
  expect(readFileSync(given, 'utf8')).toBe('127.0.0.3\n');
  expect((await box.skep(['history', 'shop'])).stdout).toContain('the address of db changed');
});
