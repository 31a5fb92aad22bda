// What restic meets only rarely or after a minute of trying, played by a script in front of the real one.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { Restic } from '../../src/cell/volumes/backup/restic.js';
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
