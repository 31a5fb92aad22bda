import { expect, test } from 'vitest';
import { editorSchema } from '../../src/manifest/schema.js';

test('the schema for editors requires what skep requires, and takes numbers where they are written', () => {
  const schema = editorSchema();
  const service = schema.properties.services.additionalProperties;
  expect([schema.required, service.required]).toEqual([['app'], undefined]);
  expect([schema.additionalProperties, service.additionalProperties]).toEqual([false, false]);
  expect(service.properties.port).toMatchObject({ type: ['integer', 'string'], maximum: 65_535 });
  expect(service.properties.env.additionalProperties.type).toContain('number');
});
