// The first release's cell skips the fields that it does not know, so it must never be given work that needs one.
import { createPrivateKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeFiles } from '../apps/support.js';
import { portOf, request, startRouter } from '../router/support.js';
import { isAlive, sandbox } from '../support/cluster.js';
import { secureServer, statusOf } from '../support/secure-cluster.js';
import { pidsIn } from '../support/workloads.js';
import { outputOf, released, running, WITH_BUILD } from './support/releases.js';

const NEWER_KEY = { files: { key: { text: 'private', mode: '0600' } } };

async function clusterWithOldCell(context) {
  const { program } = await released(context, '5446f6a');
  const box = sandbox();
  const server = await box.server('--lost-after', '2m');
  box.env.SKEP_SERVER = server.url;
  const flags = ['--insecure', '--id', 'old', '--data-dir', join(box.folder, 'old'), '--stack', 'host=host'];
  const cell = await running(box, program).daemon(['cell', ...flags]);
  const starts = join(box.scratch(), 'starts');
  return {
    box,
    server,
    old: running(box, program),
    starts: () => pidsIn(starts),
    noteStart: `echo $$ >> ${starts}`,
    apply(manifest, ...more) {
      writeFiles(box, { 'skep.yaml': JSON.stringify({ app: 'shop', ...manifest }) });
      return box.skep(['apply', ...more]);
    },
    why: async (...words) => (await box.skep(['why', ...words])).stdout,
    upgrade: () => cell.stop().then(() => box.daemon(['cell', ...flags])),
  };
}

test('a service and a run wait until the cell is upgraded, and why says so', WITH_BUILD, async (context) => {
  const { box, apply, why, starts, noteStart, upgrade } = await clusterWithOldCell(context);
  const jobs = { mode: { ...NEWER_KEY, command: `${noteStart}; stat -c %a key`, schedule: '0 0 1 1 *' } };
  expect(await apply({ jobs })).toMatchObject({ code: 0 });
  const run = box.start(['run', 'shop/mode']).exited;
  await expect.poll(() => why('shop')).toMatch(/old.*too old for .*file modes[^]*upgrade this cell/);

  const web = { ...NEWER_KEY, command: `${noteStart}; exec sleep 3600` };
  await apply({ app: 'blog', services: { web } }, '--detach');
  await expect.poll(() => why('blog/web')).toMatch(/old.*too old for .*file modes[^]*upgrade this cell/);
  // Orders arrive in turn, so the cell has had whatever was sent before this one.
  expect(await outputOf(box, ['run', '--', 'echo', 'plain work'])).toBe('plain work\n');
  expect(starts()).toEqual([]);

  await upgrade();
  expect(await run).toMatchObject({ code: 0, stdout: '600\n' });
  await expect.poll(starts).toHaveLength(2);
});

test('no spreading, rebalance or drain moves such a service to the old cell', WITH_BUILD, async (context) => {
  const { box, server, apply, why, starts, noteStart } = await clusterWithOldCell(context);
  await box.cell(server, 'new');
  const web = { ...NEWER_KEY, command: `${noteStart}; exec sleep 3600`, instances: 4 };
  expect(await apply({ services: { web } })).toMatchObject({ code: 0 });
  expect(JSON.parse(await outputOf(box, ['rebalance', '--dry-run', '--json']))).toEqual([]);
  await outputOf(box, ['drain', 'new', '--detach']);
  await expect.poll(() => why('shop')).toContain('upgrade this cell');
  expect(starts().map(isAlive)).toEqual([true, true, true, true]);
  expect(await outputOf(box, ['lrp', 'instances', '--json'])).not.toContain('"old"');
});

test('a service with its volume there is not stopped for a revision that cannot run', WITH_BUILD, async (context) => {
  const { box, server, apply, starts, noteStart } = await clusterWithOldCell(context);
  const db = { command: `${noteStart}; exec sleep 3600`, volumes: { data: 'data' } };
  expect(await apply({ services: { db } })).toMatchObject({ code: 0 });
  await box.cell(server, 'new');
  const { code, stdout, stderr } = await apply({ services: { db: { ...db, ...NEWER_KEY } } });
  expect([code, stdout + stderr]).toEqual([1, expect.stringMatching(/too old|new enough/)]);
  expect(starts().map(isAlive)).toEqual([true]);
});

test('a router of the release serves on beside a newer route, and is named', WITH_BUILD, async (context) => {
  const { box, old, server, apply } = await clusterWithOldCell(context);
  const router = await startRouter(old, server);
  const serve = "require('http').createServer((_, out) => out.end('hi')).listen(process.env.PORT, '127.0.0.1')";
  const web = { command: ['node', '-e', serve], port: 8080, routes: ['app.test'] };
  const grpc = { ...web, routes: ['grpc.test'], protocol: 'http2' };
  expect(await apply({ services: { web, grpc } })).toMatchObject({ code: 0 });
  await expect.poll(() => request(portOf(router))).toMatchObject({ status: 200 });
  await expect.poll(async () => (await box.skep(['problems'])).stdout).toContain('Upgrade that router');
});

test('a command that the server of the release lacks says to upgrade that', WITH_BUILD, async (context) => {
  const { program } = await released(context, '5446f6a');
  const box = sandbox();
  const flags = ['--insecure', '--listen', '127.0.0.1:0', '--data-dir', join(box.folder, 'server')];
  const { url } = await running(box, program).daemon(['server', ...flags]);
  const { code, stderr } = await box.skep(['settings', 'list', '--server', url]);
  expect([code, stderr]).toEqual([1, `skep: no such route: ${url} may run an older skep, so upgrade it\n`]);
});

test(
  '--pem still works with the server of the release, and gives RSA once that is upgraded',
  WITH_BUILD,
  async (context) => {
    const { program } = await released(context, '5446f6a');
    const box = sandbox();
    const old = await secureServer(running(box, program));
    const create = (name) => box.skep(['credentials', 'create', name, '--role', 'admin', '--pem', name]);
    expect(await create('early')).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('too old to certify an RSA key'),
    });

    await old.stop();
    const { url } = await secureServer(box);
    await create('cc');
    const tls = Object.fromEntries(
      ['ca', 'cert', 'key'].map((part) => [part, readFileSync(join(box.folder, 'cc', `${part}.pem`))]),
    );
    expect(createPrivateKey(tls.key).asymmetricKeyType).toBe('rsa');
    expect(
      await statusOf({ urls: [url], tls: { ...tls, maxVersion: 'TLSv1.2', ciphers: 'ECDHE-RSA-AES256-GCM-SHA384' } }),
    ).toBe(200);
  },
);
