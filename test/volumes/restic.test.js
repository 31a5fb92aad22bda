// What restic meets only rarely or after a minute of trying, played by a script in front of the real one.
import * as fs from 'node:fs';
import { getPriority } from 'node:os';
import { join } from 'node:path';
import { Duplex, PassThrough } from 'node:stream';
import { json } from 'node:stream/consumers';
import { afterEach, expect, test, vi } from 'vitest';
import { Restic } from '../../src/cell/volumes/backup/restic.js';
import { RepositoryServer } from '../../src/cell/volumes/backup/serve-repository.js';
import { fetchSnapshot } from '../../src/cell/volumes/backup/snapshots.js';
import { systemClock } from '../../src/platform/clock.js';
import { sandbox } from '../support/cluster.js';
import { findOnPath, needPeer } from '../support/peers.js';

const { signal } = new AbortController();
afterEach(() => vi.unstubAllEnvs());

function resticBehind(box, script) {
  const bin = box.scratch('bin');
  fs.writeFileSync(join(bin, 'restic'), `#!/bin/sh\n${script}`, { mode: 0o755 });
  vi.stubEnv('PATH', `${bin}:${process.env.PATH}`);
  return new Restic({ location: join(box.folder, 'repository'), password: 'p', env: {} }, { clock: systemClock });
}

test.for([
  ['was removed since', { cellId: 'c', at: '2027-01-01T12:01:00Z' }, 'unlock --remove-all'],
  ['has the name of one that was removed before', { cellId: 'c', at: '2027-01-01T11:59:00Z' }, 'unlock'],
  ['was not removed', { cellId: 'b', at: '2027-01-01T12:01:00Z' }, 'unlock'],
])('the exclusive lock of a machine that %s', async ([, cell, unlock]) => {
  const box = sandbox();
  const lock = { time: '2027-01-01T13:00:00.123456789+01:00', exclusive: true, hostname: 'c' };
  const restic = resticBehind(
    box,
    `shift; case $1 in
      list) echo ${'a'.repeat(64)};; cat) echo '${JSON.stringify(lock)}';; unlock) echo "$*" >${box.folder}/unlocked;;
      *) cat ${box.folder}/unlocked || { echo repository is already locked >&2; exit 1; };; esac`,
  );
  restic.access.removed = [cell];
  expect(await restic.run(['backup'], { signal })).toBe(`${unlock}\n`);
});

test("a failure names its cause, and not the lines of restic's stack", async () => {
  const said = `open locks/cb-tmp-41: read-only file system
github.com/restic/restic/internal/backend/local.(*Local).Save
\tgithub.com/restic/restic/internal/backend/local/local.go:153
runtime.goexit
\truntime/asm_amd64.s:1594
unable to create lock in backend`;
  await expect(resticBehind(sandbox(), `echo '${said}' >&2; exit 1`).run(['backup'], { signal })).rejects.toThrow(
    /^open locks\/cb-tmp-41: read-only file system; unable to create lock in backend$/,
  );
});

test('a restore that fails while the index changes, as under a prune, begins again with a lock', async (context) => {
  const real = findOnPath('restic');
  needPeer(context, real, "Debian's restic (.ci/peers/restic.sh)");
  const box = sandbox();
  const [from, to] = ['from', 'to'].map((name) => box.scratch(name));
  const restic = resticBehind(
    box,
    `case "$*" in *' restore '*--no-lock) touch ${to}/half; ${real} --no-cache backup "$0"; exit 1;; esac
    exec ${real} "$@"`,
  );
  fs.writeFileSync(join(from, 'file'), 'rows');
  await restic.run(['init'], { signal });
  const [, id] = /snapshot (\w+) saved/.exec(await restic.run(['backup', 'file'], { signal, cwd: from }));
  await fetchSnapshot(restic, id, to, { signal });
  expect([fs.readdirSync(to), fs.readFileSync(join(to, 'file'), 'utf8')]).toEqual([['file'], 'rows']);
});

test('long work yields the CPU to the workloads, but a question with a time limit does not', async () => {
  const restic = resticBehind(sandbox(), 'nice');
  expect(Number(await restic.ask(['cat', 'config'], signal))).toBe(getPriority());
  expect(Number(await restic.run(['backup'], { signal }))).toBe(Math.min(19, getPriority() + 10));
});

test('a repository is set up even if making its folders takes a minute, as over a slow link', async () => {
  const box = sandbox();
  const [begun, made] = ['begun', 'made'].map((name) => join(box.folder, name));
  const { access } = resticBehind(
    box,
    `case "$*" in *' init') touch ${begun}; until [ -e ${made} ]; do sleep 0.02; done; exit;; esac
    [ -e ${made} ] || { echo 'Fatal: repository does not exist' >&2; exit 1; }
    echo '{"id":"new"}'`,
  );
  const timers = new Set();
  const after = (ms, fire, timer = { ms, fire }) => (timers.add(timer), () => timers.delete(timer));
  const answer = new PassThrough();
  const stream = Duplex.from({ readable: new PassThrough(), writable: answer });
  void new RepositoryServer(box.folder, { ...systemClock, after }).serve({ action: 'set-up', access }, stream);
  await expect.poll(() => fs.existsSync(begun)).toBe(true);
  for (const { ms, fire } of [...timers]) if (ms <= 60_000) fire();
  fs.writeFileSync(made, '');
  expect(await json(answer)).toEqual({ id: 'new' });
});
