import { expect, test } from 'vitest';
import { SETTINGS } from '../../src/api/settings/keys.js';
import { isSourceAllowed } from '../../src/api/settings/providers.js';
import { fullSource } from '../../src/manifest/provider-source.js';
import { readManifest } from '../../src/manifest/read.js';
import { discoveryUrl } from '../../src/server/providers/fetcher/registry.js';

test.each([
  ['random', 'registry.opentofu.org/hashicorp/random'],
  ['Mastercard/restapi ', 'registry.opentofu.org/mastercard/restapi'],
  ['Example.test:443/a/b', 'example.test/a/b'],
  ['bücher.test:8443/a/b', 'xn--bcher-kva.test:8443/a/b'],
  ['https://example.test/a/b', undefined],
  ['me@example.test/a/b', undefined],
  ['example.test/b', undefined],
  ['example.test/../b', undefined],
  ['a/b/', undefined],
])('the source %j is %s', (written, full) => expect(fullSource(written)).toBe(full));

test("the default registry is OpenTofu's, and only it has a stand-in for tests", () => {
  const standIn = { defaultRegistry: process.env.SKEP_DEFAULT_PROVIDER_REGISTRY };
  expect(discoveryUrl('registry.opentofu.org').href).toBe('https://registry.opentofu.org/.well-known/terraform.json');
  expect(discoveryUrl('registry.opentofu.org', standIn).hostname).toBe('127.0.0.1');
  expect(discoveryUrl('example.test', standIn).host).toBe('example.test');
});

test('a bad source is told at its line, and a provider without one is read as it was released', () => {
  const read = (provider) => readManifest(`app: a\nresources:\n  b: { type: c_d }\nproviders:\n  c: ${provider}\n`);
  expect(read('{ source: a b }').faults).toEqual([
    { line: 5, key: 'providers.c.source', cause: expect.stringMatching(/^must be an address such as/) },
  ]);
  expect(read("{ version: '1.0' }").manifest.resources.providers).toStrictEqual([
    { name: 'c', version: '1.0', with: {} },
  ]);
});

test.each([
  ['Example.test', true],
  ['other.test, example.test/team/', true],
  ['example.test/team/gate', true],
  ['example.test/tea', false],
  ['example.te', false],
  ['none', false],
])('providers.allow %j lets example.test/team/gate in: %s', (written, isAllowed) => {
  expect(isSourceAllowed('example.test/team/gate', SETTINGS['providers.allow'].form.parse(written))).toBe(isAllowed);
});

test.each([
  ['providers.allow', 'hashicorp/random', /list of HOST/],
  ['providers.mirror', 'http://example.test/', /must start with https/],
  ['providers.mirror', 'https://me:secret@example.test/', /use providers.tokens/],
  ['providers.tokens', 'secret', /^must be a list of HOST=TOKEN$/],
])('%s refuses %j', (key, value, cause) => {
  expect(SETTINGS[key].form.safeParse(value).error.issues[0].message).toMatch(cause);
});
