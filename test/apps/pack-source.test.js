import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { dockerIgnores } from '../../src/cli/apps/ignore-files.js';
import { digestsOf, packSource } from '../../src/cli/apps/pack-source.js';

function folderWith(files) {
  const folder = fs.mkdtempSync(join(tmpdir(), 'skep-source-'));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  for (const [path, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, path)), { recursive: true });
    fs.writeFileSync(join(folder, path), content);
  }
  return folder;
}

const sha256Of = (archive) => digestsOf(archive).sha256;
const pack = (folder) => packSource(folder, join(folder, 'skep.yaml'));

function unpack(folder) {
  const archive = pack(folder);
  const input = Buffer.concat([...archive.chunks()]);
  expect(input.length).toBe(archive.bytes);
  const to = folderWith({});
  execFileSync('tar', ['-x', '-m', '-C', to], { input });
  return to;
}

test("the system's tar gets back names, contents, links and executable bits", () => {
  const long = `${'d'.repeat(120)}/${'ü'.repeat(110)}.txt`;
  const big = Buffer.alloc(600_001, 'abc');
  const folder = folderWith({ [long]: 'long', 'run.sh': '', big, '...': 'dots' });
  fs.chmodSync(join(folder, 'run.sh'), 0o700);
  fs.symlinkSync(long, join(folder, 'link'));
  const copy = unpack(folder);
  expect(fs.readFileSync(join(copy, 'link'), 'utf8')).toBe('long');
  expect(fs.readFileSync(join(copy, 'big')).equals(big)).toBe(true);
  expect(fs.statSync(join(copy, 'run.sh')).mode & 0o100).toBe(0o100);
});

test('times, private modes and the order of creation do not change the hash, and contents do', () => {
  const [one, other] = [folderWith({ a: '1', 'b/c': '2' }), folderWith({ 'b/c': '2', a: '1', 'skep.yaml': 'x' })];
  fs.utimesSync(join(other, 'a'), 5, 5);
  fs.chmodSync(join(other, 'b/c'), 0o600);
  expect(sha256Of(pack(other))).toBe(sha256Of(pack(one)));
  fs.writeFileSync(join(other, 'a'), '3');
  expect(sha256Of(pack(other))).not.toBe(sha256Of(pack(one)));
});

test.each([
  ['UTF-8', (text) => text],
  ['UTF-8 with CR', (text) => text.replaceAll('\n', '\r')],
  ['UTF-16 with CRLF', (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le')],
])('.git, .env and what a .skepignore in %s names are left out', (_, save) => {
  const names = ['.git/HEAD', '.env', 'sub/.env', 'sub/a.log', 'keep.log', 'tmp/x', 'app.js'];
  const files = Object.fromEntries(names.map((name) => [name, '']));
  const copy = unpack(folderWith({ ...files, '.skepignore': save('*.log\n!keep.log\ntmp/\n') }));
  expect(fs.readdirSync(copy, { recursive: true }).sort()).toEqual(['app.js', 'keep.log', 'sub']);
});

test('a folder that is too large, is empty or links outside itself is refused', () => {
  const folder = folderWith({ big: '' });
  fs.truncateSync(join(folder, 'big'), 513 * 2 ** 20);
  expect(() => pack(folder)).toThrow(/at most 512 MiB, which big passes/);
  fs.rmSync(join(folder, 'big'));
  expect(() => pack(folder)).toThrow(/nothing to upload/);
  fs.symlinkSync('../elsewhere', join(folder, 'out'));
  expect(() => pack(folder)).toThrow(/the link out leads outside/);
});

test.each([
  ['*.log\r\n./tmp/\r\n# a.js\r\n**/*.md', ['a.js', 'src/a.log', 'src/lib/b.js', 'src/tmp/c']],
  ['*\n!src/lib', ['src/lib/b.js', 'src/lib/c.md']],
  ['src\ntmp\n*.log\n!**/*.md', ['a.js', 'src/lib/c.md']],
])('a .dockerignore of %j leaves out what a build would not see', (text, kept) => {
  const names = ['Dockerfile', 'a.js', 'a.log', 'tmp/a', 'src/a.log', 'src/tmp/c', 'src/lib/b.js', 'src/lib/c.md'];
  const folder = folderWith({ ...Object.fromEntries(names.map((name) => [name, ''])), '.dockerignore': text });
  const archive = packSource(folder, '', { ignores: dockerIgnores(folder, ['Dockerfile']) });
  const listed = execFileSync('tar', ['-t'], { input: Buffer.concat([...archive.chunks()]), encoding: 'utf8' });
  expect(listed.match(/.*[^/\n]$/gm)).toEqual(['.dockerignore', 'Dockerfile', ...kept]);
});

test('a name that is not UTF-8 is refused as such, and can be left out', () => {
  const folder = folderWith({ a: '1' });
  fs.writeFileSync(Buffer.from(`${folder}/caf\xe9.txt`, 'latin1'), '');
  expect(() => pack(folder)).toThrow(/the name caf.\.txt is not UTF-8; rename it, or list it in .skepignore/);
  fs.writeFileSync(join(folder, '.skepignore'), 'caf?.txt');
  expect(pack(folder).files).toBe(1);
});

test("a program whose first line ends as on Windows is warned of, since Linux would say that it is 'not found'", () => {
  const files = { 'a.sh': '#!/bin/sh\r\n', 'b.sh': '#!/bin/sh\necho \r\n', c: 'text\r\n', 'd.py': '#!/bin/python\r\n' };
  const folder = folderWith(files);
  for (const name of ['a.sh', 'b.sh', 'c']) fs.chmodSync(join(folder, name), 0o755);
  expect(pack(folder).warnings).toEqual([expect.stringMatching(/^has Windows line ends in "a.sh", /)]);
});
