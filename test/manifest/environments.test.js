import { expect, test } from 'vitest';
import { describeFaults } from '../../src/manifest/faults.js';
import { readManifest } from '../../src/manifest/read.js';

const SHOP = `app: shop
environments:
  staging: { app: shop-staging, vars: { host: staging.example.com } }
  preview: { app: 'shop-\${{ vars.pr }}', vars: { host: preview.example.com, pr: } }
  production:
    vars: { host: shop.example.com, count: 3 }
vars: { host: , count: 1, pr: none }
services:
  web: { image: web, port: 80, instances: '\${{ vars.count }}', routes: ['\${{ vars.host }}'] }
`;

function read(options, text = SHOP) {
  const { ok, manifest, faults } = readManifest(text, options);
  if (!ok) return describeFaults('skep.yaml', faults);
  return `${manifest.app} ${manifest.services[0].routes[0].host} ${manifest.services[0].instances}`;
}

test.each([
  [{ environment: 'staging' }, 'shop-staging staging.example.com 1'],
  [{ environment: 'production' }, 'shop shop.example.com 3'],
  [{ environment: 'production', vars: { count: '5' } }, 'shop shop.example.com 5'],
  [{ environment: 'staging', app: 'try' }, 'try staging.example.com 1'],
  [{ environment: 'preview', vars: { pr: '7' } }, 'shop-7 preview.example.com 1'],
])('%o gives %s', (options, want) => expect(read(options)).toBe(want));

test.each([
  [{}, 'skep.yaml:2: environments: choose one with --env: staging, preview, production'],
  [{ app: 'shop', vars: { host: 'a.test' } }, 'choose one with --env'],
  [{ environment: '' }, 'has no ""'],
  [{ environment: 'prod' }, 'did you mean "production"?'],
  [{ environment: 'constructor' }, 'it has staging, preview, production'],
  [{ environment: 'preview' }, 'give it with --var pr=VALUE'],
  [{ environment: 'staging', app: 'shop' }, 'deploys the app shop, which --app would give the vars of staging'],
])('%o is refused', (options, want) => expect(read(options)).toContain(want));

test.each([
  ['count: 3', 'cuont: 3', ':6: environments.production.vars.cuont: is not declared'],
  ['    vars: { host: shop', '    var: { host: shop', 'did you mean "vars"?'],
  ['count: 3', "count: '${{ secrets.n }}'", 'cannot hold a ${{ }} reference'],
  ['production:', 'Production:', 'environments.Production: is not a valid name'],
  [/environments:[^]*?\nvars/, 'environments: [staging]\nvars', 'must be a mapping'],
  [/environments:[^]*?\nvars/, 'vars', '--env names "staging", but the manifest has none'],
])('a slip in any environment is found: %s as %s', (from, to, want) => {
  expect(
    read(
      { environment: 'staging' },
      SHOP.replace(from, () => to),
    ),
  ).toContain(want);
});

test('environments that share an app are warned of, and one that says nothing changes nothing', () => {
  const rest = 'app: shop\nservices: { web: { image: web } }\n';
  const { manifest, warnings } = readManifest(`${rest}environments:\n  eu:\n  us: null\n`, { environment: 'eu' });
  expect(manifest).toEqual(readManifest(rest).manifest);
  expect(warnings).toMatchObject([{ line: 4, cause: expect.stringContaining('deploys the same app as us') }]);
});
