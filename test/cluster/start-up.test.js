import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bbsAt } from '../support/bbs.js';
import { sandbox } from '../support/cluster.js';

const oneLine = (pattern) => expect.stringMatching(new RegExp(`^skep: [^\\n]*${pattern}[^\\n]*\\n$`));

test('each fault at the start gets one clear line', async () => {
  const box = sandbox();
  const dev = await box.dev();
  const server = await box.server();
  const cell = await box.cell(server, 'a');
  writeFileSync(join(box.folder, 'file'), '');
  const free = ['--listen', '127.0.0.1:0'];
  const cellFlags = ['cell', '--insecure', '--server', server.url];

  const faults = [
    [['dev', '--listen', new URL(dev.url).host, '--data-dir', 'other'], 1, 'the port is in use'],
    [['dev', ...free, '--data-dir', dev.dataDir], 1, 'another skep is using it'],
    [['dev', ...free, '--data-dir', 'file/below'], 1, 'cannot write to the data folder'],
    [['dev', ...free, '--apply', 'missing.yaml'], 1, 'missing.yaml'],
    [['dev', '--listen', '192.0.2.1:8889'], 2, 'loopback only'],
    [['server', '--insecure', '--listen', '192.0.2.1:8889'], 2, 'loopback only'],
    [[...cellFlags, '--id', 'a', '--data-dir', cell.dataDir], 1, cell.dataDir],
    [[...cellFlags, '--id', 'a', '--data-dir', 'twin'], 1, 'another running cell has the id a'],
    [['cells', '--server', 'http://127.0.0.1:1'], 1, 'cannot reach the server at http://127.0.0.1:1'],
  ];
  for (const [args, code, pattern] of faults) {
    const { stderr, ...result } = await box.skep(args, { env: { SKEP_LOG_LEVEL: 'silent' } });
    expect({ args, code: result.code, stderr }).toEqual({ args, code, stderr: oneLine(pattern) });
  }
  expect(JSON.parse((await box.skep(['cells', '--json'])).stdout)).toMatchObject([{ id: 'dev', status: 'ready' }]);
});

test('dev --apply takes --env, and needs it where the manifest has environments', async () => {
  const box = sandbox();
  const manifest = {
    app: 'shop',
    environments: { staging: { app: 'shop-staging' } },
    jobs: { a: { command: 'true' } },
  };
  writeFileSync(join(box.folder, 'skep.json'), JSON.stringify(manifest));
  const refusal = async (...flags) => (await box.skep(['dev', '--listen', '127.0.0.1:0', ...flags])).stderr;
  expect(await refusal('--apply', 'skep.json')).toContain('choose one with --env: staging');
  expect(await refusal('--env', 'staging')).toContain('only with --apply');
  await box.dev('--apply', 'skep.json', '--env', 'staging');
  const apps = async () => JSON.parse((await box.skep(['status', '--json'])).stdout);
  await expect.poll(apps).toMatchObject([{ name: 'shop-staging' }]);
});

test.each([
  { flags: [], env: {}, open: false },
  { flags: [], env: { SKEP_INSECURE: 'false' }, open: false },
  { flags: ['--insecure'], env: {}, open: true },
])('skep dev $flags with $env answers without its token: $open', async ({ flags, env, open }) => {
  const box = sandbox();
  Object.assign(box.env, env);
  const { url } = await box.dev(...flags);
  const answer = await bbsAt(url, 'wrong')
    .call('/v1/domains/list')
    .catch(({ message }) => message);
  expect(answer).toEqual(open ? expect.objectContaining({ domains: [] }) : expect.stringContaining('status 401'));
  expect((await bbsAt(url).call('/v1/ping')).available).toBe(true);
});
