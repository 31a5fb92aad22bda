import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cluster.js';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const { components } = JSON.parse(read('dist/cli/sbom.cdx.json'));

test('whatever is bundled is a dependency that npm audit --omit=dev covers', () => {
  const audited = Object.entries(JSON.parse(read('package-lock.json')).packages)
    .filter(([, { dev }]) => !dev)
    .map(([path, { version }]) => `${path.split('node_modules/').at(-1)}@${version}`);
  const bundled = components.map(({ name, version }) => `${name}@${version}`);
  expect(bundled.filter((one) => !audited.includes(one))).toEqual([]);
  // One of the command's, one of the dashboard's, and one that is inside another's minified file.
  expect(components.map(({ name }) => name)).toEqual(expect.arrayContaining(['commander', 'preact', 'minipass']));
});

test('whatever is bundled comes with the text of its licence', () => {
  const notices = read('dist/cli/THIRD-PARTY-NOTICES.txt').split(/^-{80}\n\n(?=\S+ \d\S* \()/m);
  expect(notices).toHaveLength(components.length);
  expect(notices.filter((notice) => notice.length < 400 || notice.includes('(undefined)'))).toEqual([]);
});

test('the one library under the LGPL ships unchanged, as a file that users can replace', () => {
  expect(
    components
      .filter(({ licenses }) => /GPL/.test(licenses[0].expression) && !/ OR /.test(licenses[0].expression))
      .map(({ name }) => name),
  ).toEqual(['openpgp']);
  expect(read('dist/cli/openpgp.mjs') === read('node_modules/openpgp/dist/openpgp.min.mjs')).toBe(true);
  expect(read('dist/cli/provider-fetcher.js')).toContain('import("./openpgp.mjs")');
  expect(read('dist/cli/openpgp.NOTICE.txt')).toContain('GNU LESSER GENERAL PUBLIC LICENSE');
  expect(read('dist/cli/openpgp.NOTICE.txt')).toMatch(
    /GNU GENERAL PUBLIC LICENSE\s+Version 3[^]*END OF TERMS AND CONDITIONS/,
  );
});
