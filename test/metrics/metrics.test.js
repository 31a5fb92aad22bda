import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Durations, gauge, histogram } from '../../src/platform/metrics/exposition.js';
import { apply } from '../apps/support.js';
import { ROOT, sandbox } from '../support/cluster.js';
import { needPeer, PEERS_FOLDER } from '../support/peers.js';
import { joinedCell, secureServer, statusOf } from '../support/secure-cluster.js';

const BIN = join(PEERS_FOLDER, 'prometheus/usr/bin');
const EXAMPLE = join(ROOT, 'examples/prometheus');
const ANY_PORT = ['--metrics-listen', '127.0.0.1:0'];

const needPrometheus = (context) => needPeer(context, existsSync(join(BIN, 'promtool')), 'run .ci/peers/prometheus.sh');

function promtool(args, input) {
  const { status, stdout, stderr } = spawnSync(join(BIN, 'promtool'), args, { input, encoding: 'utf8' });
  return status === 0 ? 'passed' : stdout + stderr;
}

async function metricsHostOf({ output }) {
  await expect.poll(() => output.stderr).toContain('serving metrics');
  return /http:\/\/([\d.:]+)\/metrics/.exec(output.stderr)[1];
}

/** Starts Prometheus in this folder, and resolves to a way to ask it for the values of a query. */
async function startPrometheus(folder) {
  const child = spawn(
    join(BIN, 'prometheus'),
    ['--config.file=prometheus.yml', '--storage.tsdb.path=data', '--web.listen-address=127.0.0.1:0'],
    { cwd: folder },
  );
  onTestFinished(() => child.exitCode === null && child.kill('SIGKILL') && once(child, 'exit'));
  let log = '';
  child.stderr.on('data', (text) => (log += text));
  await expect.poll(() => log).toContain('ready to receive web requests');
  // Its log names port 0, so the port is found by its socket.
  const sockets = spawnSync('ls', ['-l', `/proc/${child.pid}/fd`], { encoding: 'utf8' }).stdout;
  const rows = readFileSync('/proc/net/tcp', 'utf8')
    .split('\n')
    .map((row) => row.trim().split(/\s+/));
  const [, local] = rows.find((row) => row[3] === '0A' && sockets.includes(`socket:[${row[9]}]`));
  return async (query) => {
    const url = `http://127.0.0.1:${parseInt(local.split(':')[1], 16)}/api/v1/query?${new URLSearchParams({ query })}`;
    return (await (await fetch(url)).json()).data.result.map(({ value }) => Number(value[1]));
  };
}

test('label values are escaped, and buckets add up', () => {
  expect(gauge('x', 'Help.', [[{ name: 'a"b\\c\nd' }, 2]])).toContain('skep_x{name="a\\"b\\\\c\\nd"} 2\n');
  const durations = new Durations();
  for (const ms of [1, 7, 60_000]) durations.addMs(ms);
  expect(histogram('y', 'Help.', durations)).toMatch(
    /"0.001"} 1\n[^]*"0.01"} 2\n[^]*"30"} 2\n.*"\+Inf"} 3\n.*_sum 60.008\n.*_count 3\n/,
  );
});

test('the example rules fire when they should', (context) => {
  needPrometheus(context);
  expect(promtool(['test', 'rules', join(import.meta.dirname, 'alerts.yml')])).toBe('passed');
});

test('skep dev serves well-formed metrics of all its parts, which are all that the rules use', async (context) => {
  needPrometheus(context);
  const box = sandbox();
  const dev = await box.dev();
  const jobs = { report: { command: 'true', schedule: '@yearly' } };
  await apply(box, { services: { web: { command: 'exec sleep 600' } }, jobs });
  await apply(box, { services: { web: { command: 'exit 3' } }, jobs });
  await fetch(dev.routerUrl);
  expect((await fetch(`${dev.url}/metrics`)).status).toBe(401);
  const { token } = JSON.parse(readFileSync(join(dev.dataDir, 'admin.json'), 'utf8'));
  const text = await (await fetch(`${dev.url}/metrics`, { headers: { authorization: `Bearer ${token}` } })).text();
  expect(promtool(['check', 'metrics'], text)).toBe('passed');
  const used = readFileSync(join(EXAMPLE, 'alerts.yml'), 'utf8').match(/skep_\w+/g);
  expect(used.filter((name) => !new RegExp(`^${name}[ {]`, 'm').test(text))).toEqual([]);
});

test('Prometheus scrapes a server, a cell and a router with the example configuration', async (context) => {
  needPrometheus(context);
  const box = sandbox();
  const server = await secureServer(box);
  const routerFlags = ['--server', server.url, '--join-token', await server.token('router'), '--listen', '127.0.0.1:0'];
  const [cell, router] = await Promise.all([
    joinedCell(box, server, 'a', '--memory-mb', '1000', ...ANY_PORT),
    box.daemon(['router', '--data-dir', join(box.folder, 'router'), ...routerFlags, ...ANY_PORT]),
  ]);
  await apply(box, { services: { web: { command: 'exec sleep 600', instances: 2, memory: '100MB' } } });
  await fetch(router.url);
  expect(await statusOf(server.stranger(), 'GET', '/metrics')).toBe(401);

  const folder = box.scratch('prometheus');
  cpSync(EXAMPLE, folder, { recursive: true });
  const { tls } = await server.identity('reader');
  for (const name of ['ca', 'cert', 'key']) writeFileSync(join(folder, `${name}.pem`), tls[name]);
  const configuration = readFileSync(join(EXAMPLE, 'prometheus.yml'), 'utf8')
    .replace('15s', '1s')
    .replace('127.0.0.1:8889', new URL(server.url).host)
    .replace('127.0.0.1:9101', await metricsHostOf(cell))
    .replace('127.0.0.1:9102', await metricsHostOf(router));
  writeFileSync(join(folder, 'prometheus.yml'), configuration);
  const ask = await startPrometheus(folder);

  await expect.poll(() => ask('count(skep_event_loop_delay_seconds_count > 0)'), { interval: 250 }).toEqual([3]);
  const wanted = {
    'skep_instances{state="running"}': [2],
    'skep_service_healthy_instances{app="shop",service="web"}': [2],
    'skep_reserved_memory_bytes / skep_capacity_memory_bytes': [0.2],
    'skep_cell_containers{kind="instance",state="running"}': [2],
    'skep_router_requests_total{status="404"}': [1],
    'skep_server_request_duration_seconds_count{method="POST",route="/api/v1/apps"}': [1],
    'count({__name__=~"skep_(commit|placement|convergence)_duration_seconds_count"} > 0)': [3],
  };
  for (const [query, values] of Object.entries(wanted)) expect(await ask(query), query).toEqual(values);
  expect(await cell.stop()).toMatchObject({ code: 0 });
});
