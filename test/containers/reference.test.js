import { expect, test } from 'vitest';
import { parseReference } from '../../src/cell/runtime/oci/images/reference.js';
import { rootFsOf } from '../../src/manifest/isolation.js';

test.each([
  ['postgres:17', undefined, 'registry-1.docker.io', ['library/postgres']],
  ['grafana/grafana', undefined, 'registry-1.docker.io', ['grafana/grafana']],
  ['docker.io/redis', 'own.example.com', 'registry-1.docker.io', ['library/redis']],
  ['postgres:17', 'own.example.com', 'own.example.com', ['postgres', 'library/postgres']],
  ['registry.example.com:5000/web', undefined, 'registry.example.com:5000', ['web']],
])('%s, with the default registry %s, comes from %s', (image, defaultRegistry, registry, repositories) => {
  expect(parseReference({ rootFs: rootFsOf(image) }, defaultRegistry)).toMatchObject({ registry, repositories });
});
