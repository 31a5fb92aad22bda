import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { readKubeconfig } from '../../src/agent/kubernetes/kubeconfig.js';
import { isEntry, linesBackwards, parseLine, readLines } from '../../src/cell/logs/segment.js';
import { readCredentials } from '../../src/client/credentials.js';
import { unpackArchive } from '../../src/platform/archive/unpack.js';
import { readBackup, writeBackup } from '../../src/store/backup/format.js';
import { readKeys } from '../../src/store/encryption/key-file.js';
import { tarOf, tgzOf, zipOf } from '../support/archives.js';
import { chunkSize, chunksOf, damagedBytes, fuzz, outcomeOf, reshaped } from './damage.js';

const SECRET = 'c2VjcmV0LXNlY3JldC1zZWNyZXQtc2VjcmV0LXNlY3I=';
const folder = fs.mkdtempSync(join(tmpdir(), 'skep-fuzz-'));
const path = join(folder, 'input');
afterAll(() => fs.rmSync(folder, { recursive: true }));

const anyDamageTo = (value, ...texts) =>
  fc.oneof(reshaped(value).map(JSON.stringify), damagedBytes(JSON.stringify(value), ...texts));

const KUBECONFIG = {
  'current-context': 'c',
  contexts: [{ name: 'c', context: { cluster: 'k', user: 'u' } }],
  clusters: [{ name: 'k', cluster: { server: 'https://127.0.0.1:1', 'certificate-authority-data': 'Y2E=' } }],
  users: [{ name: 'u', user: { token: SECRET, 'as-groups': ['g'], 'as-user-extra': { scope: ['a'] } } }],
};
const KUBECONFIG_YAML = `current-context: &c c
contexts: [{ name: *c, context: { cluster: k, user: u } }]
clusters:
- name: k
  cluster: { <<: { server: "127.0.0.1:1" } }
users:
- name: u
  user:
    token: ${SECRET}
`;

test.each([
  ['a kubeconfig', readKubeconfig, anyDamageTo(KUBECONFIG, KUBECONFIG_YAML)],
  ['a key file', readKeys, damagedBytes(`# keys\nnew ${SECRET}\r\n\nold ${SECRET}\n`)],
  ['a credentials file', readCredentials, anyDamageTo({ version: 1, servers: ['http://127.0.0.1:1'], token: SECRET })],
])('%s is read, or refused with its path and without its secret', (_, read, contents) =>
  fuzz(400, contents, async (content) => {
    fs.writeFileSync(path, content);
    const { error = path } = await outcomeOf(() => read(path));
    expect(error).toContain(path);
    expect(error).not.toContain(SECRET.slice(4, 30));
  }),
);

test('any change to a backup is noticed', async () => {
  const entries = ['a', 'b'].map((key) => ({ kind: 'task', key, value: Buffer.from('value') }));
  const backup = await buffer(writeBackup([{ shelf: 'keys', entries }]));
  await fuzz(500, damagedBytes(backup), chunkSize, async (bytes, size) => {
    const pages = Readable.from(readBackup(Readable.from(chunksOf(bytes, size))));
    const { value } = await outcomeOf(() => pages.toArray(), /^it is|^a newer skep/);
    expect(value).toEqual(bytes.equals(backup) ? [{ shelf: 'keys', entries }] : undefined);
  });
});

const ENTRIES = [
  { path: 'bin', type: 'Directory' },
  { path: 'link', type: 'SymbolicLink', linkpath: 'bin' },
  { path: 'bin/run', content: 'x'.repeat(100) },
];
const anyName = fc
  .array(fc.constantFrom('a', 'b', '..', '.', ''), { minLength: 1, maxLength: 3 })
  .map((parts) => parts.join('/'));
const anyEntry = fc.record({
  path: anyName,
  type: fc.constantFrom('File', 'Directory', 'SymbolicLink', 'Link'),
  linkpath: anyName,
});
const anyEntries = fc
  .array(anyEntry, { maxLength: 5 })
  .map((entries) => entries.map((entry) => (/Link/.test(entry.type) ? entry : { ...entry, linkpath: undefined })));

test.each(Object.entries({ tar: tarOf, tgz: tgzOf, zip: zipOf }))(
  'a %s archive is unpacked within its folder and its limit, or refused',
  (_, pack) =>
    fuzz(60, fc.oneof(damagedBytes(pack(ENTRIES)), anyEntries.map(pack)), async (bytes) => {
      const outer = join(folder, 'outer');
      // As deep as the links and names together can climb.
      const steps = Array(8).fill('in');
      fs.rmSync(outer, { recursive: true, force: true });
      fs.mkdirSync(join(outer, ...steps), { recursive: true });
      fs.writeFileSync(path, bytes);
      const { value = 0 } = await outcomeOf(() => unpackArchive(path, join(outer, ...steps), { maxBytes: 4096 }));
      expect(value).toBeLessThanOrEqual(4096);
      expect(steps.flatMap((_, depth) => fs.readdirSync(join(outer, ...steps.slice(0, depth))))).toEqual(steps);
    }),
);

test('a damaged log segment has the same entries forwards and backwards', () => {
  const lines = [
    { position: 0, cursors: {} },
    { position: 1, data: 'aGk=' },
    { position: 2, data: '' },
    { forGood: true },
  ];
  const segment = lines.map((line) => `${JSON.stringify(line)}\n`).join('');
  return fuzz(300, damagedBytes(segment), chunkSize, async (bytes, size) => {
    fs.writeFileSync(path, bytes);
    const forwards = [];
    for (let offset = 0, read; (read = readLines(path, offset, size)).bytes > 0; offset += read.bytes)
      forwards.push(...read.lines.map(parseLine));
    const backwards = [...linesBackwards(path)].map(({ line }) => line);
    expect(backwards.reverse().filter(isEntry)).toEqual(forwards.filter(isEntry));
  });
});
