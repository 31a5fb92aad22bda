import { readFileSync, writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { expect, test } from 'vitest';
import { editorSchema } from '../../src/manifest/schema.js';

const FILE = 'skep.schema.json';

test(`${FILE} is current (UPDATE_SCHEMA=1 rewrites it)`, async () => {
  if (process.env.UPDATE_SCHEMA) {
    const style = { ...(await resolveConfig(FILE)), filepath: FILE };
    writeFileSync(FILE, await format(JSON.stringify(editorSchema()), style));
  }
  expect(JSON.parse(readFileSync(FILE, 'utf8'))).toEqual(editorSchema());
});

test('it requires what skep requires, and takes numbers where they are written', () => {
  const schema = editorSchema();
  const service = schema.properties.services.additionalProperties;
  expect([schema.required, service.required]).toEqual([['app'], undefined]);
  expect([schema.additionalProperties, service.additionalProperties]).toEqual([false, false]);
  expect(service.properties.port).toMatchObject({ type: ['integer', 'string'], maximum: 65_535 });
  expect(service.properties.env.additionalProperties.type).toContain('number');
});
