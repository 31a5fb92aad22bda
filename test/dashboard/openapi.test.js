import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { describeApi, OPENAPI_FILE } from '../../scripts/openapi.js';
import { ROUTES } from '../../src/dashboard/server/routes.js';
import { sandbox } from '../support/cluster.js';
import { routesOf, secureServer } from '../support/secure-cluster.js';

const committed = JSON.parse(readFileSync(OPENAPI_FILE, 'utf8'));
const operations = Object.entries(committed.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({
    route: `${method.toUpperCase()} ${path.replace(/\{(\w+)\}/g, ':$1')}`,
    ...operation,
  })),
);

test('openapi.json is current (if not, run `node scripts/openapi.js`)', async () => {
  expect(committed).toEqual(JSON.parse(JSON.stringify(await describeApi())));
});

test('it describes exactly the routes that a server has under /api/v1', async () => {
  const server = await secureServer(sandbox(), [], { env: { SKEP_LOG_LEVEL: 'debug' } });
  await expect.poll(() => server.output.stderr).toContain('"msg":"routes"');
  const served = routesOf(server).filter(({ method, path }) => method !== 'UPGRADE' && path.startsWith('/api/v1/'));
  expect(operations.map(({ route }) => route).sort()).toEqual(
    served.map(({ method, path }) => `${method} ${path}`).sort(),
  );
});

test('each operation has a name of its own and declares the parameters in its path', () => {
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(operations.length);
  for (const { route, parameters } of operations) {
    const declared = parameters.filter((parameter) => parameter.in === 'path').map(({ name }) => `:${name}`);
    expect(declared.sort(), route).toEqual((route.match(/:\w+/g) ?? []).sort());
  }
});

test('the page calls each route where the API has it', () => {
  expect(Object.fromEntries(operations.map(({ operationId, route }) => [operationId, route]))).toMatchObject(ROUTES);
});
