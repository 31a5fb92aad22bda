// `build: { run }` for plain processes, on a cell that is not root.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, sandbox } from '../support/cluster.js';
import { findOnPath, needPeer } from '../support/peers.js';
import { joinedCell, secureServer, statusOf as answerTo } from '../support/secure-cluster.js';
import { apply, ask, statusOf, urlsIn, writeFiles } from './support.js';

const NOBODY = 65534;
const HEADERS = join(dirname(process.execPath), '../include/node');
const canDropRoot = process.getuid() === 0 && spawnSync(process.execPath, ['-v'], { uid: NOBODY }).status === 0;

async function clusterWithoutRoot(box, ...ids) {
  const server = await box.server();
  box.env.SKEP_SERVER = server.url;
  // The checkout may lie where nobody cannot read it.
  cpSync(join(ROOT, 'dist/cli'), join(box.folder, 'skep/dist/cli'), { recursive: true });
  cpSync(join(ROOT, 'package.json'), join(box.folder, 'skep/package.json'));
  const as = canDropRoot ? { uid: NOBODY, gid: NOBODY, program: join(box.folder, 'skep/dist/cli/skep.js') } : {};
  const flags = (id) => ['--id', id, '--data-dir', join(box.scratch('cells'), id), '--stack', 'host=host'];
  const start = (id) => box.daemon(['cell', '--insecure', '--server', server.url, ...flags(id)], as);
  return { server, cells: await Promise.all(ids.map(start)) };
}

const NATIVE = {
  'app/package.json': JSON.stringify({ name: 'app', dependencies: { answer: 'file:answer' } }),
  'app/answer/package.json': JSON.stringify({
    ...{ name: 'answer', version: '1.0.0', main: 'answer.node' },
    scripts: { install: `cc -shared -fPIC -I${HEADERS} -o answer.node answer.c` },
  }),
  'app/answer/answer.c': `#include <node_api.h>
NAPI_MODULE_INIT() { napi_value value; napi_create_int32(env, 42, &value); napi_set_named_property(env, exports, "value", value); return exports; }`,
  'app/server.js': `require('http').createServer((_, response) => response.end(JSON.stringify([require('answer').value, process.getuid() > 0])))
    .listen(process.env.PORT, '127.0.0.1');`,
};

test(
  'a native module is compiled once, and works on each cell and after a restart',
  { timeout: 90_000 },
  async (context) => {
    needPeer(context, findOnPath('cc') && existsSync(HEADERS), 'install gcc, and a Node with its headers');
    const box = sandbox();
    const { server } = await clusterWithoutRoot(box, 'a', 'b');
    const count = join(box.scratch(), 'count');
    writeFiles(box, NATIVE);
    const run = `echo built >>${count}; npm install --offline --no-audit --no-update-notifier --install-links`;
    const web = {
      source: 'app',
      build: { run },
      command: 'exec node server.js',
      port: 8080,
      instances: 2,
      rollout: { watch: 0 },
    };
    const applied = await apply(box, { services: { web } });
    expect(applied.stdout + applied.stderr).toMatch(/web \| added 1 package/);
    expect(await ask(urlsIn(applied))).toEqual([
      [42, true],
      [42, true],
    ]);

    rmSync(join(server.dataDir, 'builds'), { recursive: true });
    expect((await box.skep(['restart', 'shop'])).code).toBe(0);
    expect((await statusOf(box)).services[0].instances.map(({ cellId }) => cellId).sort()).toEqual(['a', 'b']);
    expect(readFileSync(count, 'utf8')).toBe('built\n');
  },
);

const WHEEL = {
  'app/wheel/greet.py': 'import sys\ndef main():\n    print("in a venv:", sys.prefix != sys.base_prefix)\n',
  'app/wheel/greet-1.dist-info/METADATA': 'Metadata-Version: 2.1\nName: greet\nVersion: 1\n',
  'app/wheel/greet-1.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
  'app/wheel/greet-1.dist-info/entry_points.txt': '[console_scripts]\ngreet = greet:main\n',
  'app/wheel/greet-1.dist-info/RECORD': '',
};

test("a venv's scripts and its activation work in another folder", { timeout: 90_000 }, async (context) => {
  needPeer(context, spawnSync('/usr/bin/python3', ['-c', 'import ensurepip']).status === 0, 'run .ci/peers/python.sh');
  const box = sandbox();
  const { server } = await clusterWithoutRoot(box, 'a');
  writeFiles(box, WHEEL);
  const run = `(cd wheel && /usr/bin/python3 -m zipfile -c ../greet-1-py3-none-any.whl *) && /usr/bin/python3 -m venv .venv &&
    .venv/bin/pip install --no-index --disable-pip-version-check *.whl`;
  const command = '.venv/bin/greet && . .venv/bin/activate && greet && [ "$VIRTUAL_ENV" = "$(pwd -P)/.venv" ]';
  const applied = await apply(box, { jobs: { greet: { source: 'app', build: { run }, command } } });
  expect(applied.code, applied.stdout + applied.stderr).toBe(0);
  expect(await box.skep(['run', 'shop/greet'])).toMatchObject({ code: 0, stdout: 'in a venv: True\n'.repeat(2) });

  await box.skep(['remove', 'shop', '--yes']);
  await expect.poll(() => readdirSync(join(server.dataDir, 'builds'))).toEqual([]);
});

test('over TLS, a cell fetches the result of its own work and no other', { timeout: 60_000 }, async () => {
  const box = sandbox();
  const server = await secureServer(box);
  await Promise.all(['a', 'b'].map((id) => joinedCell(box, server, id)));
  writeFiles(box, { 'app/file': '' });
  const web = { source: 'app', build: { run: 'echo made >made' }, command: 'cat made && exec sleep 600', instances: 2 };
  expect((await apply(box, { services: { web } })).code).toBe(0);
  const { revisions, services } = await statusOf(box);
  expect(services[0].instances.map(({ cellId }) => cellId).sort()).toEqual(['a', 'b']);
  const [{ id, digest }] = revisions[0].builds;
  const askers = await Promise.all([server.identity('cell', 'idle'), server.identity('reader')]);
  const answers = askers.map((asker) => answerTo(asker, 'GET', `/api/v1/builds/${id}/blobs/${digest}`));
  expect(await Promise.all(answers)).toEqual([403, 403]);
});
