import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sandbox } from '../support/cluster.js';

const work = { domain: 'hive', rootfs: 'preloaded:base', action: { run: { path: '/bin/true', user: 'bee' } } };
const lrp = { ...work, process_guid: 'web', instances: 1, routes: { r: [1] }, metric_tags: { app: { static: 'é' } } };

const linesOf = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

async function setUp() {
  const box = sandbox();
  const { url } = await box.server('--no-placement', '--no-convergence');
  const start = (args, input) => box.start(args, { env: { SKEP_SERVER: url }, input });
  async function skep(args, input) {
    const { code, stdout, stderr } = await start(args, input).exited;
    expect({ code, stderr: stderr.replace(`Cluster: ${url}\n`, '') }).toEqual({ code: 0, stderr: '' });
    return linesOf(stdout);
  }
  return { box, start, skep };
}

test('lrp takes and prints JSON, and what it prints can be created again', async () => {
  const { box, skep } = await setUp();
  writeFileSync(join(box.folder, 'web.json'), `\uFEFF${JSON.stringify(lrp)}\r\n`, 'utf16le');
  await skep(['lrp', 'create', '@web.json']);
  await skep(['lrp', 'update', 'web', '{"instances":2}']);
  const [stored] = await skep(['lrp', 'get', 'web']);
  expect(stored).toMatchObject({ ...lrp, instances: 2 });
  await skep(['lrp', 'retire', 'web', '0']);
  expect(await skep(['lrp', 'instances', 'web'])).toMatchObject([
    { index: 1, state: 'UNCLAIMED', presence: 'ORDINARY' },
  ]);
  await skep(['lrp', 'create', '-'], JSON.stringify({ ...stored, process_guid: 'copy', domain: 'other' }));
  expect(await skep(['lrp', 'scheduling-infos', '-d', 'other'])).toMatchObject([
    { process_guid: 'copy', instances: 2 },
  ]);
  await skep(['lrp', 'delete', 'web']);
  expect(await skep(['lrp', 'list', '--json'])).toMatchObject([{ process_guid: 'copy' }]);
});

test('a task is created, cancelled and deleted, while its events are followed', async () => {
  const { start, skep } = await setUp();
  const { output } = start(['task', 'events']);
  await expect.poll(() => output.stderr).toMatch('following events');
  await skep(['task', 'create', JSON.stringify({ ...work, task_guid: 't' })]);
  expect((await start(['task', 'delete', 't']).exited).stderr).toMatch('task t is pending: cancel it first');
  await skep(['task', 'cancel', 't']);
  expect(await skep(['task', 'list'])).toMatchObject([{ ...work, state: 'Completed', failed: true }]);
  await skep(['task', 'delete', 't']);
  await expect.poll(() => output.stdout).toMatch(/task_removed.*\n/);
  expect(linesOf(output.stdout)[0]).toMatchObject({ type: 'task_created', data: { task: { task_guid: 't' } } });
});

test('a domain is set and listed', async () => {
  const { skep } = await setUp();
  await skep(['domain', 'set', 'hive', '--ttl', '1h']);
  expect(await skep(['domain', 'list'])).toEqual(['hive']);
});

test('each fault gets a line that names it', async () => {
  const { start } = await setUp();
  const faults = [
    [['lrp', 'get', 'nope'], 1, 'LRP nope: the requested resource could not be found (ResourceNotFound)'],
    [['lrp', 'create', '@absent.json'], 1, 'cannot read absent.json: no such file'],
    [['lrp', 'create', 'web.json'], 1, 'put @ before its name'],
    [['lrp', 'create', '{"instances":"2"}'], 1, 'the spec: instances must be a whole number'],
    [['task', 'create', '{"task_guid":"t","domian":"d"}'], 1, /unknown key "domian"\n.*Invalid field: domain/],
    [['lrp', 'retire', 'web', 'first'], 2, 'An index is 0, 1, 2'],
    [['domain', 'set', 'd', '--ttl', 'soon'], 2, '--ttl takes a duration'],
  ];
  for (const [args, code, why] of faults) {
    const outcome = await start(args).exited;
    expect(outcome.stderr).toMatch(why);
    expect([outcome.code, outcome.stdout]).toEqual([code, '']);
  }
});
