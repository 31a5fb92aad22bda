import { createHash, randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { sandbox } from '../support/cluster.js';
import { cluster, writeFiles } from './support.js';

const FAULTY = 'app: shop\nservices:\n  web:\n    command: x\n    instance: 2\n    source: gone\n    port: http\n';
const CLEAN = 'app: shop\njobs:\n  a:\n    command: |\n      echo ü\n      echo b\n';

test('every fault is told with file and line, by the command and by the server, and nothing is applied', async () => {
  const box = sandbox();
  const { server } = await cluster(box);
  writeFiles(box, { 'skep.yaml': FAULTY });
  const faults = /3 faults.*\nskep.yaml:5: .*did you mean "instances".*\nskep.yaml:6: .*source.*\nskep.yaml:7: .*port/;
  expect(await box.skep(['apply'])).toMatchObject({ code: 1, stdout: '', stderr: expect.stringMatching(faults) });

  const response = await fetch(`${server.url}/api/v1/apps`, {
    method: 'POST',
    body: JSON.stringify({ manifest: FAULTY }),
  });
  expect([response.status, (await response.json()).error.message]).toEqual([400, expect.stringMatching(faults)]);
  expect((await box.skep(['status', '--json'])).stdout).toBe('[]\n');
});

test('a manifest saved on Windows changes nothing', async () => {
  const box = sandbox();
  await cluster(box);
  writeFiles(box, {
    'skep.yaml': CLEAN,
    'windows.yaml': Buffer.from(`\ufeff${CLEAN.replaceAll('\n', '\r\n')}`, 'utf16le'),
  });
  expect(await box.skep(['apply'])).toMatchObject({ code: 0 });
  expect((await box.skep(['apply', 'windows.yaml'])).stdout).toContain('Nothing has changed');
});

test('a wrong command line or name gets one clear line', async () => {
  const box = sandbox();
  const { server } = await cluster(box);
  const oneLine = async (args, code, message) =>
    expect(await box.skep(args)).toMatchObject({
      code,
      stderr: expect.stringMatching(new RegExp(`^(Cluster: .*\n)?.*${message}.*\n$`)),
    });
  await oneLine(['apply'], 1, 'no skep.yaml');
  await oneLine(['apply', '--var', 'x'], 2, 'NAME=VALUE');
  await oneLine(['scale', 'shop/web', '100001'], 2, '100,000');
  await oneLine(['run', 'echo', 'hi'], 2, '-- COMMAND');
  await oneLine(['logs', 'shop'], 1, 'no app "shop"');
  await server.stop();
  for (const args of [['status'], ['events'], ['logs', 'shop', '-f'], ['run', '--', 'true']])
    await oneLine(args, 1, 'cannot reach');
});

test('an artifact comes back whole after a restart, and one with a wrong hash is not kept', async () => {
  const box = sandbox();
  const { server } = await cluster(box);
  const body = randomBytes(3_500_000);
  const at = (sha256) => `${server.url}/api/v1/artifacts/${sha256}`;
  const [right, wrong] = [createHash('sha256').update(body).digest('hex'), '0'.repeat(64)];
  expect((await fetch(at(wrong), { method: 'PUT', body })).status).toBe(400);
  expect((await fetch(at(right), { method: 'PUT', body })).status).toBe(200);
  await server.stop('SIGKILL');
  await server.restart();
  expect((await fetch(at(wrong))).status).toBe(404);
  expect(Buffer.from(await (await fetch(at(right))).arrayBuffer()).equals(body)).toBe(true);
});
