import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { replaceFile, replaceFileWith } from '../../src/platform/files.js';

function aFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'skep-files-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

test.each([true, false])('a file is replaced by a private one (durable: %s)', (durable) => {
  const path = join(aFolder(), 'a');
  writeFileSync(path, 'old', { mode: 0o644 });
  replaceFile(path, 'new', { durable });
  expect([readFileSync(path, 'utf8'), statSync(path).mode & 0o777]).toEqual(['new', 0o600]);
});

test('a failure leaves what was there, and no draft', async () => {
  const folder = aFolder();
  writeFileSync(join(folder, 'a'), 'old');
  mkdirSync(join(folder, 'b'));
  const halfway = async (draft) => (writeFileSync(draft, 'ne'), Promise.reject(new Error('cut off')));
  await expect(replaceFileWith(join(folder, 'a'), halfway)).rejects.toThrow('cut off');
  expect(() => replaceFile(join(folder, 'b'), 'new')).toThrow('EISDIR');
  expect([readdirSync(folder), readFileSync(join(folder, 'a'), 'utf8')]).toEqual([['a', 'b'], 'old']);
});
