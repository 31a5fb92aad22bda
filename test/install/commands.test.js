// What these commands do before they change a machine. test/machine has the rest.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, sandbox } from '../support/cluster.js';
import { joinedCell, secureServer } from '../support/secure-cluster.js';

const MAC = { NODE_OPTIONS: `--import="${join(ROOT, 'test/support/as-on-a-mac.js')}"` };

/** Runs a command as on a Mac whose `ssh` is this script. */
function withSsh(script, args) {
  const box = sandbox();
  mkdirSync(join(box.folder, 'bin'));
  if (script) writeFileSync(join(box.folder, 'bin/ssh'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return box.skep(args, { env: { ...MAC, PATH: join(box.folder, 'bin') } });
}

const answers = (login, survey = '') =>
  `printf 'Welcome!\\n--skep--\\n'; case "$*" in *'id -u'*) printf '${login}';; *) printf '${survey}';; esac`;

test.for([
  ['no ssh', undefined, 'cannot run ssh: no such file'],
  ['a refused key', 'echo Permission denied >&2; exit 255', 'ssh to ann@a.test failed: Permission denied'],
  ['no sudo', answers('1000\\n'), 'is not root, and has no sudo'],
  ['a sudo that asks', answers('1000\\nasks\\n'), 'wants a password: run this on a terminal'],
  ['no systemd', answers('0\\n', 'system=Linux\\n'), 'is not a Linux machine with systemd'],
  ['a 32-bit machine', answers('0\\n', 'system=Linux\\nsystemd=yes\\narchitecture=armv7l\\n'), 'processor armv7l'],
])('setup names the cause with %s', async ([, script, cause]) => {
  expect(await withSsh(script, ['setup', 'ann@a.test'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(cause),
  });
});

test.for([
  [['setup', 'root@a.test:2222'], 'ssh://USER@HOST:PORT'],
  [['setup', '--', '-v'], 'is not a machine'],
  [['setup', 'root@a.test', '--address', 'a.test'], 'IPv4'],
  [['setup', 'root@a.test', 'root@b.test', '--id', 'a'], 'for one machine'],
  [['setup', 'root@a.test', '--settings', 'none.env'], 'cannot read none.env'],
  [['setup', 'root@a.test,root@b.test'], 'spaces, not commas'],
  [['setup', 'root@a.test,', 'root@b.test'], 'spaces, not commas'],
  [['setup', 'root@a.test', 'root@b.test:2222'], 'ssh://USER@HOST:PORT'],
  [['setup', '--save-key', 'root@a.test', 'root@b.test'], '--save-key needs the name of a file'],
  [['setup', 'root@a.test', '--save-key', '--restore'], '--save-key needs the name of a file'],
  [['setup', 'root@a.test', '--save-key', ''], '--save-key needs the name of a file'],
  [['setup', 'root@a.test', '--save-key', 'none/skep.key'], 'cannot save the key as none/skep.key: no such file'],
  [['setup', 'root@a.test', '--save-key', 'bin'], 'cannot save the key as bin: it is a folder'],
  [['setup', 'root@a.test', '--save-key', 'bin/ssh'], 'bin/ssh exists, and is not a key file'],
  [['upgrade'], 'name the machines'],
  [['install'], '`skep install` needs Linux'],
  [['uninstall'], '`skep uninstall` needs Linux'],
])('%j is refused', async ([args, why]) => {
  const { code, stderr } = await withSsh('exit 255', args);
  expect([code > 0, stderr]).toEqual([true, expect.stringContaining(why)]);
});

test.for([
  ['an empty file', ''],
  ['an older key', `old ${Buffer.alloc(32).toString('base64')}\n`],
])('--save-key may name %s', async ([, content]) => {
  const path = join(sandbox().folder, 'ops@shop.key');
  writeFileSync(path, content);
  const { stderr } = await withSsh('exit 255', ['setup', 'root@a.test', '--save-key', path]);
  expect(stderr).toContain('ssh to root@a.test failed');
});

test('doctor on a Mac checks the cluster, and gives a fix for each failure', async () => {
  const box = sandbox();
  const server = await secureServer(box);
  const cell = await joinedCell(box, server, 'a');
  delete box.env.SKEP_CREDENTIALS;
  await box.skep(['context', 'add', 'prod', '--credentials', server.adminFile, '--use']);
  async function doctor() {
    const { code, stdout } = await box.skep(['doctor', '--json'], { env: MAC });
    return { code, faults: JSON.parse(stdout).filter(({ status }) => status !== 'ok') };
  }
  expect(await doctor()).toEqual({ code: 0, faults: [] });

  await cell.stop();
  await expect.poll(doctor).toMatchObject({ code: 1, faults: [{ fix: expect.stringContaining('machines remove a') }] });
  await server.stop();
  expect(await doctor()).toMatchObject({ code: 1, faults: [{ fix: expect.stringContaining('open TCP port') }] });
});
