import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isAlive } from '../support/cluster.js';
import { awaitFile, cellBench, parallel, pidIn, run, runningCell, sh, textOf } from './support.js';

const forever = run('sleep', ['600']);
const policy = { startupIntervalMs: 50, monitorIntervalMs: 20 };

/** Answers 200 for a path that names a file of the folder, else 500. */
function webApp(folder) {
  const script = `require('http').createServer((request, response) =>
    response.writeHead(fs.existsSync(process.argv[1] + request.url) ? 200 : 500).end()).listen(process.env.PORT, '127.0.0.1')`;
  return { action: run('node', ['-e', script, folder]), ports: [8080] };
}
const http = (path) => ({ httpCheck: { port: 8080, path, intervalMs: 20n, requestTimeoutMs: 20_000n } });

test('an instance runs once its checks pass, and crashes after the allowed failures', async () => {
  const { server, scratch } = await runningCell();
  writeFileSync(join(scratch, 'up'), '');
  const checkDefinition = { checks: [{ tcpCheck: { port: 8080 } }, http('/up')] };
  server.startInstance('i', { ...webApp(scratch), checkDefinition, policy: { ...policy, checkFailures: 3 } });
  const { network, routable } = await server.running('i');
  const { hostPort } = network.ports[0];
  const [low, high] = readFileSync('/proc/sys/net/ipv4/ip_local_port_range', 'utf8').split(/\s+/).map(Number);
  expect([routable, hostPort < low || hostPort > high]).toEqual([true, true]);
  expect((await fetch(`http://127.0.0.1:${hostPort}/up`)).status).toBe(200);
  rmSync(join(scratch, 'up'));
  expect((await server.outcome('i')).reason).toMatch(
    /^Instance became unhealthy: Liveness check unsuccessful: failed to make HTTP request to '\/up' on port \d+: received status code 500/,
  );
});

test('the start timeout ends an instance that never listens', async () => {
  const { server } = await runningCell();
  const checkDefinition = { checks: [{ tcpCheck: { port: 8080 } }] };
  server.startInstance('i', { action: forever, ports: [8080], checkDefinition, startTimeoutMs: 500n });
  expect((await server.outcome('i')).reason).toMatch(
    /^Instance never healthy after .*: Timed out after 500ms \(\d attempts\) waiting for startup check to succeed: /,
  );
});

test("raw work that never starts gives each check's reason, in the words of Diego's healthcheck", async () => {
  const { server } = await runningCell();
  const checkDefinition = { checks: [{ tcpCheck: { port: 8080 } }, http('/ping')] };
  server.startInstance('i', { action: forever, ports: [8080], checkDefinition, startTimeoutMs: 1500n });
  const reasons = (await server.outcome('i')).reason.split('; ').map((part) => part.replace(/^.*to succeed: /, ''));
  expect(reasons).toEqual([
    expect.stringMatching(/^failed to make TCP connection to (\S+): dial tcp \1: connect: connection refused$/),
    expect.stringMatching(/^failed to make HTTP request to '\/ping' on port \d+: connection refused$/),
  ]);
});

test('readiness checks change only whether an instance is routable', async () => {
  const { server, scratch } = await runningCell();
  server.startInstance('i', { ...webApp(scratch), checkDefinition: { readinessChecks: [http('/ready')] }, policy });
  expect((await server.running('i')).routable).toBe(false);
  writeFileSync(join(scratch, 'ready'), '');
  await server.until(() => server.reports.get('i').routable);
  rmSync(join(scratch, 'ready'));
  await server.until(() => !server.reports.get('i').routable);
  expect(server.reports.get('i').state).toBe('running');
});

test('with a monitor an action may go into the background, and a failing monitor’s output is the reason', async () => {
  const { server, scratch, dataFolder } = await runningCell();
  const action = sh(`touch ${scratch}/up; sleep 600 & echo $! >${scratch}/pid`);
  const monitor = parallel(sh(`echo >>${scratch}/runs; test -e ${scratch}/up || { echo it is down; exit 1; }`));
  server.startInstance('i', { action, monitor, policy });
  await server.running('i');
  await expect.poll(() => textOf(join(scratch, 'runs')).length).toBeGreaterThan(8);
  // A run that is under way has files too.
  await expect.poll(() => readdirSync(join(dataFolder, 'processes'), { recursive: true }).length).toBeLessThan(6);
  rmSync(join(scratch, 'up'));
  expect((await server.outcome('i')).reason).toBe('Instance became unhealthy: it is down');
  expect(isAlive(await pidIn(join(scratch, 'pid')))).toBe(false);
});

test.each([
  ['a failed setup', { setup: sh('exit 4'), action: forever }, { failed: true, exitCode: 4 }],
  ['a sidecar that exits', { action: forever, sidecars: [{ action: sh('true') }] }, { failed: false, reason: '' }],
  ['a sidecar that fails', { action: forever, sidecars: [{ action: sh('exit 2') }] }, { failed: true, exitCode: 2 }],
  ['ends_with_action', { action: sh('true'), monitor: sh('true'), policy: { endsWithAction: true } }, { exitCode: 0 }],
])('an instance ends with %s', async (_, fields, wanted) => {
  const { server } = await runningCell();
  server.startInstance('i', fields);
  expect(await server.outcome('i')).toMatchObject({ stopped: false, ...wanted });
});

test('a stop sends the policy’s signal, and waits for children that are still shutting down', async () => {
  const { server, scratch } = await runningCell();
  const child = `trap "sleep 0.3; echo bye; exit" INT; echo $$ >${scratch}/pid; ${awaitFile('never')}`;
  server.startInstance('i', {
    action: run('node', ['-e', `child_process.spawn('sh', ['-c', '${child}'], { stdio: 'inherit' })`]),
    policy: { stopSignal: 'SIGINT' },
  });
  await pidIn(join(scratch, 'pid'));
  expect(await server.stop('i')).toMatchObject({ stopped: true, exitCode: 130, lastLines: [] });
  expect((await server.output('i')).stdout).toBe('bye\n');
});

test('what ignores the stop signal is killed, and nothing of it is left', async () => {
  const { server, scratch, dataFolder } = await runningCell();
  server.forgets = true;
  const action = sh(`trap '' TERM; mkdir -p a/b; chmod 500 a; echo $$ >${scratch}/pid; sleep 600`);
  server.startInstance('i', { action, policy: { stopTimeoutMs: 100 } });
  await pidIn(join(scratch, 'pid'));
  expect(await server.stop('i')).toMatchObject({ stopped: true, exitCode: 137 });
  expect((await server.output('i')).system).toBe('Exit status 137 (exceeded 100ms graceful shutdown interval)\n');
  await expect
    .poll(() => ['containers', 'processes', 'instances'].flatMap((name) => readdirSync(join(dataFolder, name))))
    .toEqual([]);
});

test('stopping the cell with its workloads says so first, and reports them as stopped', async () => {
  const { server, cell, scratch } = await runningCell();
  server.forgets = true;
  server.startTask('t', { action: sh(`echo $$ >${scratch}/pid; exec sleep 600`) });
  const pid = await pidIn(join(scratch, 'pid'));
  await cell.stop({ stopWorkloads: true });
  // It tells of its clock and its condition whenever it likes.
  const kinds = server.messages.map(({ kind }) => kind).filter((kind) => kind !== 'condition' && kind !== 'clock');
  expect(kinds).toEqual(['hello', 'leaving', 'report']);
  expect(await server.outcome('t')).toMatchObject({ failed: true, stopped: true, reason: 'the cell was shut down' });
  expect(isAlive(pid)).toBe(false);
});

test('a data folder keeps the cell’s identity and mark, and is refused if in use, unwritable or newer', async () => {
  const { server, start, dataFolder } = await cellBench();
  const first = await start({ id: 'named' });
  await expect(start()).rejects.toThrow(/is in use by another cell/);
  server.send({ kind: 'mark', mark: '7' });
  await expect.poll(() => textOf(join(dataFolder, 'mark'))).toBe('7');
  await first.stop({ stopWorkloads: false });
  await (await start()).stop({ stopWorkloads: false });
  const [before, after] = server.messages.filter(({ kind }) => kind === 'hello');
  expect(after).toMatchObject({ mark: '7', cell: { id: 'named', folderId: before.cell.folderId } });
  writeFileSync(join(dataFolder, 'cell.json'), '{"format":2}');
  await expect(start()).rejects.toThrow(/has format 2, and this skep reads up to 1/);
  await expect(start({ dataFolder: join(dataFolder, 'cell.json/x') })).rejects.toThrow(
    /cannot write to the data folder/,
  );
});

test('a final refusal is why the cell never gets ready', async () => {
  const { server, start } = await cellBench();
  server.answer = { kind: 'refused', reason: 'that id is taken', final: true };
  await expect(start()).rejects.toThrow('the server refused this cell: that id is taken');
});
