import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { markIn } from '../../src/cell/mark.js';

function setUp() {
  const folder = mkdtempSync(join(tmpdir(), 'skep-mark-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const logger = { warn: vi.fn() };
  return { folder, logger, mark: markIn(folder, logger), afterRestart: () => markIn(folder, logger).read() };
}

test('a restarted cell reads the last mark, whether that was longer, shorter or as long as the one before', () => {
  const { mark, logger, afterRestart } = setUp();
  for (const text of ['1/8/a', '1/9/a', '1/10/a', '1/11/a', '2/1/b']) {
    mark.write(text);
    expect(afterRestart()).toBe(text);
  }
  expect(logger.warn).not.toHaveBeenCalled();
});

test('a mark whose file was removed is soon written again', () => {
  const { folder, mark, afterRestart } = setUp();
  mark.write('1/1/a');
  rmSync(join(folder, 'mark'));
  mark.write('1/2/a');
  mark.write('1/3/a');
  expect(afterRestart()).toBe('1/3/a');
});
