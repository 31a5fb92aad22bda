import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { downloadOf } from '../../src/machine/portable-node.js';
import { releaseOfArchive } from '../../src/machine/release.js';
import { ROOT, sandbox } from '../support/cluster.js';

const MAC = { NODE_OPTIONS: `--import="${join(ROOT, 'test/support/as-on-a-mac.js')}"` };
const { name: NODE } = downloadOf(process.versions.node, 'arm64');

/** Serves a "Node" that is only the head of a program for arm64. */
async function nodeMirror({ folder }) {
  const program = Buffer.alloc(64);
  program.write('\x7fELF', 'latin1');
  program.writeUInt16LE(183, 18);
  mkdirSync(join(folder, NODE, 'bin'), { recursive: true });
  writeFileSync(join(folder, NODE, 'bin/node'), program);
  writeFileSync(join(folder, NODE, 'LICENSE'), "Node's licence");
  const archive = execFileSync('tar', ['-cz', '-C', folder, NODE]);
  const sums = `${createHash('sha256').update(archive).digest('hex')}  ${NODE}.tar.gz\n`;
  const files = { 'SHASUMS256.txt': sums, [`${NODE}.tar.gz`]: archive };
  const server = createServer(({ url }, response) => {
    const file = files[url.replace(`/v${process.versions.node}/`, '')];
    response.writeHead(file ? 200 : 404).end(file);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const env = { ...MAC, SKEP_NODE_MIRROR: `http://127.0.0.1:${server.address().port}/`, no_proxy: '*' };
  return { files, env };
}

test("a Mac packs Node's build for Linux, which it downloads once and checks", async () => {
  const box = sandbox();
  const { files, env } = await nodeMirror(box);
  const pack = () => box.skep(['pack-release', '--arch', 'arm64'], { env });
  const whole = files[`${NODE}.tar.gz`];
  files[`${NODE}.tar.gz`] = whole.subarray(1);
  expect(await pack()).toMatchObject({ code: 1, stderr: expect.stringContaining('does not match its checksum') });
  delete files[`${NODE}.tar.gz`];
  expect((await pack()).stderr).toMatch(/cannot download .*: the answer is 404\. Set SKEP_NODE_MIRROR/);
  expect(existsSync(join(box.folder, 'release'))).toBe(false);

  files[`${NODE}.tar.gz`] = whole;
  const archive = join(box.folder, (await pack()).stdout.trim());
  const release = await releaseOfArchive(archive);
  expect(release.architecture).toBe('arm64');
  expect(execFileSync('tar', ['-xzOf', archive, '--wildcards', '*/LICENSE-NODE']).toString()).toBe("Node's licence");
  delete files['SHASUMS256.txt'];
  expect(await pack()).toMatchObject({ code: 0, stderr: '' });
  expect(await releaseOfArchive(archive)).toEqual(release);

  writeFileSync(archive, readFileSync(archive).subarray(0, 100_000));
  await expect(releaseOfArchive(archive)).rejects.toThrow('cannot read the archive');
  await expect(releaseOfArchive(join(box.folder, NODE, 'LICENSE'))).rejects.toThrow(/archive/);
});

test('without a mirror, Node comes from its own site', () => {
  expect(downloadOf('22.1.0', 'x64', '')).toEqual({
    folder: 'https://nodejs.org/dist/v22.1.0',
    name: 'node-v22.1.0-linux-x64',
  });
});
