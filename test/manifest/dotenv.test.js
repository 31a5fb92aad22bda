import { expect, test } from 'vitest';
import { readDotenv } from '../../src/manifest/dotenv.js';

const valuesOf = (content) => Object.fromEntries(readDotenv(content).values);

test.each([
  ['A=b c  ', 'b c'],
  ['export A = b', 'b'],
  ['A=', ''],
  ['A= # none', ''],
  ['A=#fff', '#fff'],
  ['A=pass#word # a comment', 'pass#word'],
  ['A="a # b" # a comment', 'a # b'],
  ['A=a=b==', 'a=b=='],
  ["A=it's", "it's"],
  ['A={"a": "b"}', '{"a": "b"}'],
  ['A=C:\\new\\table', 'C:\\new\\table'],
  ['A="one\\ntwo \\"q\\" \\\\n \\d"', 'one\ntwo "q" \\n \\d'],
  ["A='one\\ntwo\\'", 'one\\ntwo\\'],
  ['A=`it\'s "so"`', 'it\'s "so"'],
  ['A="one\n# two\nB=three"', 'one\n# two\nB=three'],
  ['A=$2b$10$abcDEF', '$2b$10$abcDEF'],
  ['A=pa$$HOST$&', 'pa$$HOST$&'],
  ['A=http://${HOST}/$HOST', 'http://db/db'],
  ['A="${PORT:-80} ${HOST:-other} \\$HOST"', '80 db $HOST'],
  ["A='$HOST'", '$HOST'],
  ['A=first\nA=last', 'last'],
])('%j', (line, A) => {
  expect(readDotenv(`# Settings\n\nHOST=db\n${line}\n  Z=end`)).toEqual({
    values: new Map(Object.entries({ HOST: 'db', A, Z: 'end' })),
    lines: expect.any(Map),
    faults: [],
    warnings: [],
  });
});

test.each(['utf8', 'utf16le'])('%s with a byte-order mark and CRLF gives the same values', (encoding) => {
  const text = 'A=é\nB="one\ntwo"\n';
  expect(valuesOf(Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, encoding))).toEqual({ A: 'é', B: 'one\ntwo' });
});

test.each([
  ['hunter2', /not of the form NAME=VALUE/],
  ['2FA_KEY=hunter2', /a name cannot begin with a digit/],
  ['B: hunter2', /not of the form NAME=VALUE/],
  ['B="hunter2\nC=d', /value of B is never closed/],
  ['B="{"hunter2": 1}"', /text follows its closing quote/],
  ['B=hunter2\0', /NUL/],
])('%j is refused with its line, and without its value', (line, cause) => {
  const { faults } = readDotenv(`A="one\ntwo"\n${line}`);
  expect(faults).toMatchObject([{ line: 3, cause: expect.stringMatching(cause) }]);
  expect(JSON.stringify(faults)).not.toContain('hunter2');
});

test('a reference to no earlier variable stays, with a warning, and references cannot multiply without end', () => {
  expect(readDotenv('A=${HOME}/a')).toMatchObject({ values: new Map([['A', '${HOME}/a']]), warnings: [{ key: 'A' }] });
  expect(readDotenv(`A=a\n${'A=$A$A\n'.repeat(40)}`).faults[0].cause).toMatch(/over 1 MiB/);
});
