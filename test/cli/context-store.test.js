import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  contextFile,
  contextNames,
  currentContextName,
  readContext,
  saveContext,
} from '../../src/cli/contexts/store.js';
import { sandbox } from '../support/cluster.js';

const target = { urls: ['https://127.0.0.1:1'], tls: { ca: 'a', cert: 'b', key: 'c', servername: 'd' } };
const prod = { name: 'prod', target, machines: ['root@a'] };

function emptyHome() {
  const { env } = sandbox();
  vi.stubEnv('XDG_STATE_HOME', env.XDG_STATE_HOME);
  onTestFinished(() => vi.unstubAllEnvs());
  return join(env.XDG_STATE_HOME, 'skep');
}

test('a saved context is current, comes back whole, and is for its owner alone', () => {
  emptyHome();
  expect(currentContextName()).toBe('local');
  saveContext(prod);
  expect([currentContextName(), readContext('prod')]).toEqual(['prod', prod]);
  expect(statSync(contextFile('prod')).mode & 0o777).toBe(0o600);
  expect(statSync(dirname(contextFile('prod'))).mode & 0o777).toBe(0o700);
});

test.each(['local', 'Prod', '../prod', '', '-x', 'a b'])('no context is named "%s"', (name) => {
  emptyHome();
  expect(() => saveContext({ ...prod, name })).toThrow(/name/);
  expect(contextNames()).toEqual([]);
});

test.each(['current-context.json', 'contexts/prod.json'])("a newer skep's %s is refused and kept", (file) => {
  const path = join(emptyHome(), file);
  saveContext(prod);
  writeFileSync(path, '{"version":2}');
  expect(() => saveContext(prod)).toThrow(`${path} was written by a newer skep (format 2): upgrade skep`);
  expect(readFileSync(path, 'utf8')).toBe('{"version":2}');
});
