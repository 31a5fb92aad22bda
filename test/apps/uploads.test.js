// A redeploy sends only the files that changed.
import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { outputOf, released, RELEASES, running, WITH_BUILD } from '../releases/support/releases.js';
import { sandbox } from '../support/cluster.js';
import { writeFiles } from './support.js';

const LONG_NAME = `${'é'.repeat(120)}.js`;
const PROJECT = {
  'skep.yaml': 'app: shop\njobs: { show: { source: src, command: "cat a.txt; ls lib | wc -l" } }',
  'src/a.txt': 'first\n',
  'src/lib/text': 'a line that repeats\n'.repeat(50_000),
  [`src/lib/${LONG_NAME}`]: 'long',
  ...Object.fromEntries([1, 2, 3].map((at) => [`src/lib/noise-${at}`, randomBytes(50_000)])),
};

test('the first upload is compressed, and a later one holds only what differs', async () => {
  const box = sandbox();
  await box.dev();
  writeFiles(box, PROJECT);
  expect(await outputOf(box, ['apply'])).toMatch(/Uploaded source src \(6 files, 1\d\d(\.\d)? ?K/i);
  writeFiles(box, { 'src/a.txt': 'second\n' });
  rmSync(join(box.folder, 'src/lib/noise-2'));
  expect(await outputOf(box, ['apply'])).toMatch(/Uploaded source src \(1 of 5 files, \d{2,3} ?B/i);
  expect(await outputOf(box, ['run', 'shop/show'])).toBe('second\n4\n');
});

test.for(RELEASES)(
  'a server of %s gets the whole archive, as its own command packs it',
  WITH_BUILD,
  async (commit, context) => {
    const box = sandbox();
    const old = running(box, (await released(context, commit)).program);
    await old.daemon(box.devArguments());
    writeFiles(box, PROJECT);
    expect(await outputOf(box, ['apply'])).toMatch(/Uploaded source src \(6 files, 1\.\d ?M/i);
    expect(await outputOf(old, ['apply'])).toMatch(/^Nothing has changed/);
  },
);
