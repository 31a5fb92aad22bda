import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { TreeReader } from '../../src/cell/volumes/copy/tree-reader.js';
import { TreeWriter } from '../../src/cell/volumes/copy/tree-writer.js';
import { decodeChanges, encodeChanges } from '../../src/cell/volumes/copy/wire.js';
import { systemClock } from '../../src/platform/clock.js';
import { findOnPath, needPeer } from '../support/peers.js';
import { describeTree } from './trees.js';

const MIB = 2 ** 20;
const { signal } = new AbortController();

/** Its clock is ahead, so that what was just written counts as settled, and only its times can give a change away. */
function aCopier(parent = tmpdir()) {
  const folder = fs.mkdtempSync(join(parent, 'skep-copier-'));
  onTestFinished(() => execFileSync('sh', ['-c', 'chmod -R u+w "$0"; rm -rf "$0"', folder]));
  const [from, to] = ['from', 'to'].map((name) => join(folder, name));
  for (const each of [from, to]) fs.mkdirSync(each);
  const reader = new TreeReader(from, { ...systemClock, nowNs: () => systemClock.nowNs() + 3_000_000_000n });
  const writer = new TreeWriter(to);
  async function* inPieces(frames) {
    for await (const frame of frames) yield* [frame.subarray(0, 5), frame.subarray(5, 99), frame.subarray(99)];
  }
  async function pass(last = false) {
    let sent = 0;
    for await (const change of decodeChanges(inPieces(encodeChanges(reader.pass({ last, signal }))))) {
      sent += change.data?.length ?? 0;
      await writer.apply(change);
    }
    return sent;
  }
  const sh = (script) => execFileSync('sh', ['-ec', script], { cwd: from });
  return { folder, from, to, pass, sh, writer };
}

test('each pass leaves the same tree, whatever was done to it since the one before', async () => {
  const { from, to, pass, sh } = aCopier();
  const steps = [
    `mkdir -p a/b empty; echo 1 >a/b/f; echo 2 >g; ln g h; ln -s /etc/passwd l; mkfifo p; : >none
     printf x >"$(printf 'caf\\351\\n')"; truncate -s 20M sparse; echo end >>sparse; chmod 4755 g; chmod 500 a/b
     if [ "$(id -u)" = 0 ]; then chown -h 1000999:1000998 l none a; fi`,
    'rm g; echo 3 >g; ln h a/0; head -c 200000 /dev/urandom >big',
    'chmod 700 a/b; rm -r a/b; ln -s /tmp a/b; rm l; mkdir l; echo 4 >l/f; truncate -s 70000 big',
    'truncate -s 300000 big; rm h; ln g h; mv l m; echo 5 >l; chmod 400 l; rm p',
    'touch -r g none; echo 6 >g; touch -r none g',
    'touch -d 1969-07-20 g m',
  ];
  for (const step of steps) {
    sh(step);
    await pass();
    expect(describeTree(to), step).toEqual(describeTree(from));
  }
  expect(fs.statSync(join(to, 'sparse')).blocks * 512).toBeLessThan(MIB);
});

test('of a large file only the changed blocks are sent again', async () => {
  const { from, to, pass } = aCopier();
  fs.writeFileSync(join(from, 'table'), randomBytes(8 * MIB));
  expect(await pass()).toBe(8 * MIB);
  const file = fs.openSync(join(from, 'table'), 'r+');
  for (const offset of [10, 5 * MIB]) fs.writeSync(file, 'changed', offset);
  fs.closeSync(file);
  expect(await pass(true)).toBe(128 * 1024);
  expect(describeTree(to)).toEqual(describeTree(from));
});

test.for([tmpdir(), '/dev/shm'])(
  'a write to a mapped page that was dirty is copied, in %s',
  async (parent, context) => {
    needPeer(context, findOnPath('python3'), 'apt-get install python3');
    const { from, to, pass } = aCopier(parent);
    fs.writeFileSync(join(from, 'mapped'), '.'.repeat(4096));
    const script = `import mmap, sys
file = open('mapped', 'r+b'); pages = mmap.mmap(file.fileno(), 0)
for line in sys.stdin: pages[0:1] = line[0].encode(); print(flush=True)`;
    const writer = spawn('python3', ['-c', script], { cwd: from });
    onTestFinished(() => writer.kill());
    for (const letter of 'abc') {
      writer.stdin.write(`${letter}\n`);
      await once(writer.stdout, 'data');
      await pass(letter === 'c');
      expect(fs.readFileSync(join(to, 'mapped'), 'utf8')[0]).toBe(letter);
    }
  },
);

test('the last pass brings extended attributes', async (context) => {
  needPeer(context, findOnPath('getfattr'), "Debian's attr (.ci/peers/restic.sh)");
  const { from, to, pass, sh } = aCopier();
  sh(
    `name=$(printf 'a\\\\b\\351\\n.'); : >"$name"; setfattr -n user.type -v text/html "$name"; setfattr -n user.empty .`,
  );
  await pass();
  await pass(true);
  const [before, after] = [from, to].map((cwd) => execFileSync('getfattr', ['-Rd', '.'], { cwd, encoding: 'latin1' }));
  expect([after, after]).toEqual([before, expect.stringContaining('user.type="text/html"')]);
});

test('files that come and go during the passes fail none of them', async () => {
  const { from, to, pass } = aCopier();
  const churn = `while :; do mkdir -p d/e; head -c 3000000 /dev/zero >d/e/f; ln d/e/f g; : >g; rm -r d g
    ln -s e d; rm d; [ -e ../stop ] && exit; done`;
  const child = spawn('sh', ['-c', churn], { cwd: from });
  const ended = once(child, 'exit');
  onTestFinished(() => child.kill());
  for (let count = 0; count < 15; count++) await pass();
  fs.writeFileSync(join(from, '../stop'), '');
  await ended;
  await pass(true);
  expect(describeTree(to)).toEqual(describeTree(from));
});

test('a change whose path leaves the folder is refused', async () => {
  const { folder, writer } = aCopier();
  await writer.apply({ kind: 'symlink', path: 'out', target: folder });
  for (const path of ['../escaped', 'out/escaped', 'out', '.', '']) {
    await expect(writer.apply({ kind: 'file', path, size: 1 })).rejects.toThrow('cannot write the copy');
  }
  await expect(writer.apply({ kind: 'remove', path: 'a/..' })).rejects.toThrow('it is the volume itself');
  expect(fs.readdirSync(folder)).toEqual(['from', 'to']);
});
