import { mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { descriptionOf, folderFor, sweep } from '../../src/server/providers/cache.js';
import { scratch } from '../plugin/support.js';

test('a sweep keeps what is pinned, the 8 last used and a draft in use, but nothing that a crash left', async (context) => {
  const cache = scratch(context);
  for (let used = 0; used < 11; used++) {
    const facts = { source: 'a.test/b/x', version: String(used), hashes: [`h1:${used}`, 'zh:'] };
    const folder = folderFor(cache, facts);
    mkdirSync(folder);
    writeFileSync(descriptionOf(folder), JSON.stringify({ format: 1, ...facts, unpacked: '', stamp: '', program: '' }));
    utimesSync(folder, used, used);
  }
  for (const name of ['draft_busy', 'draft_left']) mkdirSync(join(cache, name));
  await sweep(cache, { isPinned: ({ version }) => version === '0', isDraft: (folder) => folder.endsWith('busy') });
  const kept = readdirSync(cache).map((name) => name.split('_')[1]);
  expect(kept.sort()).toEqual(['0', '10', '3', '4', '5', '6', '7', '8', '9', 'busy']);
});
