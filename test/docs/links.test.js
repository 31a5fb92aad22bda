import { expect, test } from 'vitest';
import { brokenLinks } from '../../scripts/check-links.js';

// In a variable, so that the check does not take this file's examples for pages of the manual.
const D = 'docs';

const MANUAL = {
  [`${D}/README.md`]: '[a](guides/a.md), [b](b.md)',
  [`${D}/guides/a.md`]: '# A',
  [`${D}/b.md`]: "# B\n\n## HTTP/2 and `gRPC`\n\n## A cell's _keys_\n\n## Twice\n\n## Twice\n\n```sh\n# Comment\n```",
  [`${D}/my map.png`]: '',
  'src/main.ts': '',
};

const faultsWith = (changes) => brokenLinks(new Map(Object.entries({ ...MANUAL, ...changes })));

test.each([
  '[x](../b.md#http2-and-grpc) [x](../b.md#a-cells-keys) [x](../b.md#twice-1) [x](#a)',
  '![x](../my%20map.png) [x](../../src) [x](../../src/) [x](../../src/main.ts#L3)',
  '[x](https://example.com/gone.md) [x](mailto:ops@example.com)',
  '`[x](gone.md)`\n\n```\n[x](gone.md)\n```',
  '<a id="old"></a> [x](#old)',
])('%j is sound', (text) => {
  expect(faultsWith({ [`${D}/guides/a.md`]: `# A\n\n${text}` })).toEqual([]);
});

test.each([
  ['[x](b.md)', 'b.md: no such file'],
  ['[x](../B.md)', '../B.md: no such file'],
  ['[x](../../../src/main.ts)', '../../../src/main.ts: no such file'],
  ['![x](gone.png)', 'gone.png: no such file'],
  ['<img src="gone.png">', 'gone.png: no such file'],
  ['[x]: gone.md\n\n[x]', 'gone.md: no such file'],
  ['| [x](#b) |\n| - |', '#b: no such heading'],
  ['- [x](../b.md#comment)', '../b.md#comment: no such heading'],
])('%j is reported with its line', (text, fault) => {
  expect(faultsWith({ [`${D}/guides/a.md`]: `# A\n\n${text}` })).toEqual([`${D}/guides/a.md:3: ${fault}`]);
});

test('a page that the source names must exist, with its heading', () => {
  const source = `// See ${D}/b.md#twice, or https://example.com/${D}/other.md.\n// ${D}/a.md\n// ${D}/b.md#once`;
  expect(faultsWith({ 'src/main.ts': source })).toEqual([
    `src/main.ts:2: ${D}/a.md: no such file`,
    `src/main.ts:3: ${D}/b.md#once: no such heading`,
  ]);
});

test('the index must list every page', () => {
  expect(faultsWith({ [`${D}/new.md`]: '# New' })).toEqual([`${D}/new.md: not listed in ${D}/README.md`]);
});
