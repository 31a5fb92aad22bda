import { afterAll, beforeAll, expect, test } from 'vitest';
import { sandbox } from '../support/cluster.js';
import { routesOf, secureServer, statusOf } from '../support/secure-cluster.js';

const box = sandbox(afterAll);
let routes, callers;
beforeAll(async () => {
  const server = await secureServer(box, [], { env: { SKEP_LOG_LEVEL: 'debug' } });
  const other = await secureServer(box, [], { name: 'other' });
  routes = routesOf(server);
  callers = {
    nobody: server.stranger(),
    "another cluster's admin": { urls: [server.url], tls: { ...other.admin().tls, ca: server.admin().tls.ca } },
  };
  for (const role of ['admin', 'reader', 'cell', 'router']) callers[role] = await server.identity(role);
  callers.deployer = await server.deployer('ci', { apps: ['a*'] });
});

const nameOf = ({ method, path }) => `${method} ${path}`;
const JOIN = 'POST /api/v1/join';
const ARTIFACT = 'GET /api/v1/artifacts/:sha256';
const BUILT = ['GET /api/v1/builds/:build/blobs/:digest', 'POST /api/v1/builds/:build/locate'];
/** The walk names no app to these. */
const NAMELESS = ['POST /api/v1/logs', 'PUT /api/v1/runs/:id'];
const MEMBER = ['GET /api/v1/members/watch', 'GET /api/v1/identity', 'POST /api/v1/renew'];
const OWN_NODE = [
  'GET /api/v1/nodes/:cell',
  'GET /api/v1/nodes/:cell/config',
  'GET /api/v1/nodes/:cell/config/watch',
  'POST /api/v1/nodes/:cell/capacity',
  'POST /api/v1/nodes/:cell/patch',
];
const pathFor = ({ path }, cell) => path.replace(':cell', cell).replace(/:\w+/g, 'a'.repeat(64));

// These lists are the policy. A new route that is open to more than admins and readers must be added here on purpose.
test.for([
  { who: 'anyone', want: ['GET /healthz', 'POST /v1/ping', JOIN] },
  {
    who: 'cell',
    want: [ARTIFACT, ...BUILT, 'POST /api/v1/builds/unneeded', ...OWN_NODE, ...MEMBER, 'UPGRADE /api/v1/link/cell'],
  },
  { who: 'router', want: [...MEMBER, 'UPGRADE /api/v1/link/router'] },
])('only these routes are open to $who', ({ who, want }) => {
  const open = routes.filter(({ roles }) => (roles === 'anyone' ? who === roles : roles.includes(who)));
  // The dashboard's page is the same for everyone, and holds no data.
  const names = open.map(nameOf).filter((name) => !/^GET \/(ui\b|$)/.test(name));
  expect(names.sort()).toEqual(want.sort());
});

test("a reader has every read of the BBS, and otherwise only GET routes and the workloads' logs", () => {
  const isBbsRead = ({ path }) => /^\/v1\/.*(\/list|\/get_by_|events)/.test(path);
  const readers = routes.filter(({ roles }) => roles !== 'anyone' && roles.includes('reader'));
  expect(routes.filter(isBbsRead).length).toBeGreaterThan(30);
  expect(readers.filter(({ path }) => path.startsWith('/v1/'))).toEqual(routes.filter(isBbsRead));
  const others = readers.filter((route) => !isBbsRead(route) && route.method !== 'GET');
  expect(others.map(nameOf)).toEqual(['POST /api/v1/logs']);
  expect(readers.map(nameOf).join()).not.toMatch(/converge|credentials|backup|exec|artifacts/);
});

// Nothing checks these before their handlers run. deployers.test.js reads what each answers.
test("only these routes keep a deployer to its apps by themselves, and none of Diego's is open to it", () => {
  const pathsOf = (wanted) =>
    routes
      .filter(({ scope, roles }) => scope === wanted && roles !== 'anyone')
      .map(({ path }) => path.replace('/api/v1/', ''));
  expect(pathsOf('open').sort()).toEqual(['identity', 'local-ca', 'session']);
  expect([...new Set(pathsOf('filtered'))].sort()).toEqual([
    ...[
      'apps',
      'artifacts/:sha256',
      'artifacts/:sha256/changes',
      'artifacts/:sha256/presence',
      'events',
      'events/follow',
      'exec',
    ],
    ...['overview', 'overview/apps', 'overview/lrps', 'overview/tasks', 'plans', 'problems', 'problems/ended'],
    ...['resources/plan', 'secrets', 'tunnel', 'volumes', 'why'],
  ]);
  expect(
    routes.filter(({ path, scope }) => !path.startsWith('/api/') && scope !== 'cluster' && scope !== 'open'),
  ).toEqual([]);
});

function verdictFor(who, route) {
  // No certificate stands in for a join token, and nothing has been placed on this cell.
  if (nameOf(route) === JOIN) return 401;
  if ([ARTIFACT, ...BUILT].includes(nameOf(route)) && who === 'cell') return 403;
  if (NAMELESS.includes(nameOf(route)) && who === 'deployer') return 403;
  if (who === 'deployer' && route.scope !== 'cluster') return 'let in';
  if (route.roles === 'anyone' || who === 'admin' || route.roles.includes(who)) return 'let in';
  return ['reader', 'deployer', 'cell', 'router'].includes(who) ? 403 : 401;
}

test.for(['nobody', "another cluster's admin", 'reader', 'deployer', 'cell', 'router', 'admin'])(
  'every route lets in or refuses %s as it says',
  async (who) => {
    const verdicts = {};
    for (const route of routes) {
      const status = await statusOf(callers[who], route.method, pathFor(route, 'cell'));
      verdicts[nameOf(route)] = status === 401 || status === 403 ? status : 'let in';
    }
    expect(verdicts).toEqual(Object.fromEntries(routes.map((route) => [nameOf(route), verdictFor(who, route)])));
  },
);

test('no route lets a cell name another', async () => {
  const naming = routes.filter(({ path }) => path.includes(':cell'));
  const statuses = await Promise.all(
    naming.map((route) => statusOf(callers.cell, route.method, pathFor(route, 'other'))),
  );
  expect(new Set(statuses)).toEqual(new Set([403]));
});
