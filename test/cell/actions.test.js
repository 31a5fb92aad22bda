import { expect, test } from 'vitest';
import { attempt, awaitFile, codependent, parallel, run, runningCell, serial, sh, timeout } from './support.js';

const forever = run('sleep', ['600']);
const exited = (status) => `LOG: Exited with status ${status}`;

test.each([
  ['a clean exit', sh('true'), '', 0],
  ['a failure', sh('exit 3'), exited(3), 3],
  ['a signal', sh('kill -9 $$'), exited(137), 137],
  ['a signal to its own group', sh('kill 0'), exited(143), 143],
  ['a missing program', run('no-such-program'), 'no-such-program: no such program on PATH', undefined],
  ['a missing folder', sh('true', { dir: 'nowhere' }), 'no such folder: nowhere', undefined],
  ['a log source', { tryAction: { logSource: 'A', action: sh('exit 1') } }, '', undefined],
  [
    'an inherited log source',
    { parallelAction: { logSource: 'A', actions: [sh('exit 1')] } },
    'A: Exited with status 1',
    1,
  ],
  ['serial', serial(sh('touch a'), sh('test -e a && exit 4'), sh('exit 5')), exited(4), 4],
  ['parallel', parallel(sh(`${awaitFile('a')}; exit 1`), sh('touch a; exit 2')), `${exited(1)}; ${exited(2)}`, 1],
  ['codependent, cleanly', codependent(forever, sh('true')), 'Codependent step exited', 0],
  ['codependent, badly', codependent(forever, sh('exit 2')), exited(2), 2],
  ['a timeout that passes', timeout(100, forever), 'exceeded 100ms timeout', undefined],
  ['a timeout round try', timeout(100, attempt(forever)), 'exceeded 100ms timeout', undefined],
  ['a timeout that is kept', timeout(90_000, sh('true')), '', 0],
  ['try', serial(attempt(sh('exit 1')), sh('true')), '', 0],
])('the outcome of %s', async (_, action, reason, exitCode) => {
  const { server } = await runningCell();
  const outcome = await server.runTask('t', { action });
  expect(outcome).toMatchObject({ failed: reason !== '', reason, retryable: false, stopped: false });
  expect(outcome.exitCode).toBe(exitCode);
});

test('emit_progress tells of a start, a success and a failure, in order with the output', async () => {
  const { server } = await runningCell();
  const progress = (action) => ({
    emitProgressAction: { action, startMessage: 'go', successMessage: 'good', failureMessagePrefix: 'bad' },
  });
  await server.runTask('t', {
    action: serial(progress(sh('echo one')), progress(sh('exit 2', { suppressLogOutput: true }))),
  });
  expect((await server.output('t')).all).toBe(`go\none\nExit status 0\ngood\ngo\nbad: ${exited(2)}\n`);
});

test('output is kept as written, and the end of it comes with a failure', async () => {
  const { server } = await runningCell();
  const script = String.raw`printf 'a\r\n\n\377\000b'; echo one >/dev/stderr; echo two >/dev/stderr; exit 1`;
  const { lastLines } = await server.runTask('t', { action: sh(script) });
  expect(await server.output('t', 'latin1')).toMatchObject({ stdout: 'a\r\n\n\xff\0b', stderr: 'one\ntwo\n' });
  expect(lastLines).toEqual(expect.arrayContaining(['a', 'one', 'two']));
});

test('megabytes of output are all there when the task is reported', async () => {
  const { server } = await runningCell();
  const { lastLines } = await server.runTask('t', { action: sh('seq 600000; exit 1') });
  const wanted = Array.from({ length: 600_000 }, (_, index) => `${index + 1}\n`).join('');
  expect((await server.output('t')).stdout === wanted).toBe(true);
  expect(lastLines).toEqual(wanted.trim().split('\n').slice(-20));
});

test('arguments and variables arrive as they are, and none of the cell’s own', async () => {
  process.env.SKEP_TEST_SECRET = 'secret';
  const { server } = await runningCell();
  const text = `it's "$HOME" \\ \`id\`\n*`;
  const env = (values) => Object.entries(values).map(([name, value]) => ({ name, value }));
  const action = run(
    'node',
    ['-p', 'JSON.stringify({ ...process.env, argument: process.argv[1], cwd: process.cwd() })', text],
    {
      env: env({ BOTH: 'action', 'odd.name': text, OPTIND: 'x' }),
    },
  );
  server.startInstance('i', {
    action,
    ports: [8080, 9090, 8080],
    environmentVariables: env({ BOTH: 'lrp', TEXT: text, PORT: '1' }),
  });
  const { network } = await server.running('i');
  expect(await server.outcome('i')).toMatchObject({ failed: false, reason: '', stopped: false });

  const seen = JSON.parse((await server.output('i')).stdout);
  const [first, second] = network.ports;
  expect(network.ports.map(({ containerPort }) => containerPort)).toEqual([8080, 9090]);
  expect(seen).toMatchObject({
    argument: text,
    TEXT: text,
    'odd.name': text,
    OPTIND: 'x',
    BOTH: 'action',
    HOME: seen.cwd,
  });
  expect(seen).toMatchObject({ INSTANCE_GUID: 'i', INSTANCE_INDEX: '2', PORT: `${first.hostPort}` });
  expect(JSON.parse(seen.CF_INSTANCE_PORTS)[1]).toEqual({ external: second.hostPort, internal: 9090 });
  expect(Object.keys(seen).filter((name) => name.startsWith('SKEP_'))).toEqual([]);
});

test('a process gets its limit on open files, no ignored signal and no file of the cell’s', async () => {
  const { server, dataFolder } = await runningCell();
  const action = sh('ulimit -n; grep SigIgn /proc/self/status; ls -l /proc/$$/fd', { resourceLimits: { nofile: 77n } });
  await server.runTask('t', { action });
  const { stdout } = await server.output('t');
  expect(stdout).toMatch(/^77\nSigIgn:\s0+\n/);
  expect(stdout).not.toContain(dataFolder);
});

test.each([
  ['printf ok >out', { failed: false, result: 'ok' }],
  ['printf why >out; exit 1', { failed: true, reason: exited(1), result: 'why' }],
  ['true', { failed: true, reason: 'failed to fetch result' }],
  ['mkfifo out', { failed: true, reason: 'failed to fetch result' }],
  ['head -c 51201 /dev/zero >out', { failed: true, reason: 'failed to fetch result', result: '' }],
])('the result file after `%s`', async (script, wanted) => {
  const { server } = await runningCell();
  expect(await server.runTask('t', { action: sh(script), resultFile: 'out' })).toMatchObject(wanted);
});

const rule = (protocol, destination) => ({ protocol, destinations: [destination] });

test.each([
  [{ egressRules: [rule('tcp', '127.0.0.1')] }, /cannot narrow egress/],
  [{ egressRules: [rule('tcp', '127.0.0.1'), rule('all', '0.0.0.0/0')] }, /^$/],
  [{ egressRules: [rule('all', '10.0.0.1,0.0.0.0 - 255.255.255.255')] }, /^$/],
  [{ action: sh('true', { user: 'no-such-user' }) }, /^cannot run as the user no-such-user/],
  [{ volumeMountedFiles: [{ path: '../../x', content: '' }] }, /leaves its folder/],
  [{ volumeMounts: [{ driver: 'nfs' }] }, /no volume driver nfs/],
  [{ policy: { stopSignal: 'SIGNAP' } }, /SIGNAP does not exist/],
  [{ action: run('echo', ['a\0b']) }, /NUL character/],
])('what a host stack makes of %j', async (fields, reason) => {
  const { server } = await runningCell();
  const outcome = await server.runTask('t', { action: sh('true'), ...fields });
  expect(outcome).toMatchObject({ reason: expect.stringMatching(reason), retryable: false });
});

test('output over the rate limit is dropped in whole lines, with a notice', async () => {
  const { server } = await runningCell();
  await server.runTask('t', {
    action: sh(String.raw`printf 'first\nsecond\n'`),
    logRateLimit: { bytesPerSecond: 10n },
  });
  expect(await server.output('t')).toMatchObject({
    stdout: 'first\n',
    system: 'app instance exceeded log rate limit (10 bytes/sec)\nExit status 0\n',
  });
});
