import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import { commandsPage } from '../../scripts/reference/commands.js';
import { manifestPage } from '../../scripts/reference/manifest.js';
import { settingsPage } from '../../scripts/reference/settings.js';
import { generateReference } from '../../scripts/reference/write.js';
import { SETTINGS } from '../../src/api/settings/keys.js';
import { readManifest } from '../../src/manifest/read.js';
import { editorSchema } from '../../src/manifest/schema.js';

const files = await generateReference();

test.each(Object.keys(files))('%s is current (if not, run `npm run generate:reference`)', (path) => {
  expect(readFileSync(path, 'utf8')).toBe(files[path]);
});

test.each([
  ['skep status all', (status) => status.command('all')],
  ['skep status --all', (status) => status.option('--all')],
  ['skep status app', (status) => status.argument('<app>')],
])('%s is refused without a description', (name, add) => {
  const program = new Command('skep');
  add(program.command('status').description('show'));
  expect(() => commandsPage(program)).toThrow(`${name} has no description`);
});

test('so are a nested key and a setting', () => {
  const schema = editorSchema();
  schema.properties.services.additionalProperties.properties.backup.properties.keep.properties.all = {};
  expect(() => manifestPage(schema)).toThrow('the key backup.keep.all has no description');
  expect(() => settingsPage({ 'a.b': { meaning: '' } })).toThrow('the setting a.b has no description');
});

const yamlIn = (page) => [...page.matchAll(/```yaml\n([^]*?)```/g)].map(([, yaml]) => yaml);

test('skep takes each example of a key', () => {
  const examples = yamlIn(files['docs/reference/manifest.md']);
  expect(examples.length).toBeGreaterThan(10);
  for (const example of examples) {
    const key = example.split(':')[0];
    const needs = { build: 'source: .', backup: 'image: a\nvolumes: { data: /data }' }[key] ?? 'image: a';
    const service = `${needs}\ncommand: a\nport: 80${key === 'routes' ? '\nports: 22' : ''}\n${example}`;
    const rest =
      key in editorSchema().properties
        ? `${example}\nvars: { host: a }\nservices: { web: { image: a } }`
        : `services:\n  web:\n${service.replace(/^/gm, '    ')}`;
    const manifest = `app: shop\n${rest}`;
    const { faults = [] } = readManifest(manifest, { environment: key === 'environments' ? 'staging' : undefined });
    expect(faults, manifest).toEqual([]);
  }
});

test.each(Object.entries(SETTINGS).filter(([, { example }]) => example))(
  '%s takes its example',
  (_, { form, example }) => {
    expect(form.safeParse(example).error).toBeUndefined();
  },
);
