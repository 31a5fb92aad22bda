import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { readBackup, writeBackup } from '../../src/store/backup/format.js';
import { Cipher } from '../../src/store/encryption/cipher.js';
import { readKeys } from '../../src/store/encryption/key-file.js';
import { describeLocation } from '../../src/store/location.js';
import { sandbox } from '../support/cluster.js';
import { keyLine, writeKeyFile } from '../support/postgres.js';
import { collect } from './stores.js';

const keysOf = (text) => readKeys(writeKeyFile(sandbox().folder, text));
const flipped = (bytes, at) => Buffer.from(bytes.with(at, bytes[at] ^ 1));

describe('a sealed value', () => {
  const place = { kind: 'task', key: 'a' };

  test('opens with any key of the file, and never looks the same twice', () => {
    const line = keyLine('one');
    const cipher = new Cipher(keysOf(line));
    const values = Array.from({ length: 1100 }, () => cipher.seal('records', place, 'text'));
    expect(new Set(values.map((value) => value.toString('hex'))).size).toBe(1100);
    const later = new Cipher(keysOf(keyLine('two') + line));
    expect(later.open('records', { ...place, value: values.at(-1) }).toString()).toBe('text');
  });

  test('does not open in another place, changed, cut short or passed off as plain', () => {
    const cipher = new Cipher(keysOf(keyLine('one')));
    const value = cipher.seal('records', place, 'text');
    expect(() => cipher.open('chunks', { ...place, value })).toThrow(/damaged/);
    expect(() => cipher.open('records', { ...place, key: 'b', value })).toThrow(/task "b" is damaged/);
    expect(() => cipher.open('records', { ...place, kind: 'secret', value })).toThrow(/damaged/);
    for (let at = 0; at < value.length; at++) {
      expect(() => cipher.open('records', { ...place, value: flipped(value, at) })).toThrow(/damaged|needs the/);
      expect(() => cipher.open('records', { ...place, value: value.subarray(0, at) })).toThrow(/damaged/);
    }
  });
});

describe('a key file', () => {
  test('may have comments, blank lines, a byte order mark and CRLF', () => {
    const text = `\uFEFF# keys\n\n${keyLine('new')}  ${keyLine('old')}`.replaceAll('\n', '\r\n');
    expect(keysOf(text).map(({ label, secret }) => `${label} ${secret.length}`)).toEqual(['new 32', 'old 32']);
  });

  test.each([
    { text: '', want: /holds no key/ },
    { text: randomBytes(32).toString('base64'), want: /^line 1 .* must be a label, a space, and 32 bytes in base64$/ },
    { text: `${keyLine('a')}b ${randomBytes(16).toString('base64')}`, want: /^line 2 / },
    { text: `a ${randomBytes(32).toString('hex')}`, want: /^line 1 / },
    { text: keyLine('a') + keyLine('a'), want: /repeats the label "a"/ },
  ])('is refused: $want', ({ text, want }) => {
    expect(() => keysOf(text)).toThrow(want);
  });
});

describe('a backup', () => {
  const pages = [
    { shelf: 'keys', entries: [{ kind: 'key', key: 'one', value: Buffer.from('print') }] },
    { shelf: 'records', entries: ['é', ''].map((key) => ({ kind: 'task', key, value: Buffer.from(key) })) },
  ];
  const written = async () => Buffer.concat(await collect(writeBackup(pages)));
  const read = (...chunks) => collect(readBackup(ReadableStream.from(chunks)));

  test('reads back however it is split', async () => {
    expect(await read(...[...(await written())].map((byte) => Buffer.of(byte)))).toEqual(pages);
  });

  test('is refused when cut short or changed anywhere, or added to', async () => {
    const bytes = await written();
    for (let at = 0; at < bytes.length; at++) {
      await expect(read(bytes.subarray(0, at))).rejects.toThrow(/cut short|not a skep backup/);
      await expect(read(flipped(bytes, at))).rejects.toThrow(/damaged|not a skep backup|a newer skep/);
    }
    await expect(read(bytes, Buffer.of(0))).rejects.toThrow(/goes on after its checksum/);
  });
});

test.each(['postgres://me:p@ss/w?rd@127.0.0.1:5/db', 'postgresql://127.0.0.1:5/db?password=secret'])(
  'names %s without its password',
  (url) => expect(describeLocation({ kind: 'postgres', url })).toBe('postgres://127.0.0.1:5/db'),
);
