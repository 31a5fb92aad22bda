import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cacheOf, compile } from '../../src/cli/code-cache.js';
import { ROOT, sandbox } from '../support/cluster.js';

const EVERYDAY = 'dist/cli/everyday.cjs';

test.for(['everyday', 'occasional', 'dev', 'server', 'cell', 'router', 'plugin', 'plugin-host'])(
  'the Node that ran the build accepts the bytecode of %s.cjs',
  (name) => {
    expect(compile(join(ROOT, `dist/cli/${name}.cjs`)).cachedDataRejected).toBe(false);
  },
);

test('an everyday command runs with bytecode that is cut short, empty or missing', async () => {
  const box = sandbox();
  for (const part of ['dist/cli', 'package.json'])
    cpSync(join(ROOT, part), join(box.folder, part), { recursive: true });
  const [program, cache] = [join(box.folder, 'dist/cli/skep.js'), cacheOf(join(box.folder, EVERYDAY))];
  const bytecode = readFileSync(cache);
  for (const damage of [
    () => writeFileSync(cache, bytecode.subarray(0, 4096)),
    () => writeFileSync(cache, ''),
    () => rmSync(cache),
  ]) {
    damage();
    const ended = await box.skep(['status', '--help'], { program });
    expect(ended).toMatchObject({ code: 0, stdout: expect.stringContaining('Usage: skep status'), stderr: '' });
  }
});
