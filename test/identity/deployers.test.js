// A deployer of shop-* beside the app payroll, of which it must learn nothing.
import { createHash } from 'node:crypto';
import { cpSync } from 'node:fs';
import { Agent } from 'node:https';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { findArtifact, describeLastSource } from '../../src/api/artifacts.js';
import { createCredentials } from '../../src/api/identity.js';
import { listEvents } from '../../src/api/timeline.js';
import { ApiClient } from '../../src/client/api-client.js';
import { formatCredentials } from '../../src/client/credentials.js';
import { BbsClient, readCredentials, SkepClient } from '../../src/client/index.js';
import { newKeyPair } from '../../src/platform/certificates/keys.js';
import { writeFiles } from '../apps/support.js';
import { released, RELEASES, running, WITH_BUILD } from '../releases/support/releases.js';
import { anLrp } from '../support/bbs.js';
import { sandbox } from '../support/cluster.js';
import { joinedCell, open, routesOf, secureServer, send, statusOf } from '../support/secure-cluster.js';

const SHOP = `app: shop
environments: { staging: { app: shop-staging }, production: }
vars: { count: 1 }
services:
  web: { source: web, command: exec sleep 600, instances: '\${{ vars.count }}' }
`;
const PAYROLL = {
  app: 'payroll',
  services: {
    ledger: { source: 'ledger', command: 'echo salaries; exec sleep 600', volumes: { data: 'data' } },
    hungry: { command: 'true', memory: '900GB' },
  },
};

const agent = new Agent({ keepAlive: true });
const box = sandbox(afterAll);
let server, admin, ci, line, theirs;
const asCi = (args, input) => box.skep(args, { input, env: { SKEP_CREDENTIALS: line } });

beforeAll(async () => {
  server = await secureServer(box, [], { env: { SKEP_LOG_LEVEL: 'debug' } });
  await joinedCell(box, server, 'a');
  admin = new SkepClient(server.admin());
  writeFiles(box, { 'skep.yaml': SHOP, 'web/a': 'a', 'other.json': JSON.stringify(PAYROLL), 'ledger/b': 'salaries' });
  const rights = ['--role', 'deployer', '--app', 'shop-*', '--app', 'payrol', '--allow', 'host-stack'];
  const [made] = await Promise.all([
    box.skep(['credentials', 'create', 'ci', ...rights, '--one-line']),
    box.skep(['apply', 'other.json', '--detach']),
  ]);
  [line, ci] = [made.stdout, readCredentials(made.stdout)];
  await admin.setSecrets('payroll', { salaries: 'high' });
  await admin.waitForRun(
    (await admin.startRun({ id: 'their-run', app: 'payroll', name: 'ledger', command: ['true'] })).id,
  );
  const bbs = new BbsClient(server.admin());
  await bbs.desireLrp(anLrp('shop-raw', { annotation: 'salaries' }));
  bbs.close();
  const { sha256 } = await server.call(describeLastSource, { app: 'payroll', name: 'ledger' });
  theirs = { sha256, guid: (await admin.app('payroll')).services[1].processGuid };
  const applied = await asCi(['apply', '--env', 'staging']);
  if (applied.code !== 0) throw new Error(applied.stderr);
});

test('it does its daily work from one variable, and the timeline names it', async () => {
  expect(await asCi(['apply', '--env', 'staging', '--var', 'count=2'])).toMatchObject({ code: 0 });
  const results = await Promise.all([
    asCi(['status']),
    asCi(['status', 'shop-staging']),
    asCi(['exec', 'shop-staging/web', '--', 'cat', 'a']),
    asCi(['run', 'shop-staging/web', '--', 'cat', 'a']),
    asCi(['secret', 'set', 'shop-staging/key'], 'value'),
  ]);
  expect(results).toMatchObject([{ code: 0 }, { code: 0 }, { stdout: 'a' }, { stdout: 'a' }, { code: 0 }]);
  const { events } = await server.call(listEvents, { level: 'change', limit: 1000 });
  expect(events.map(({ by, type }) => `${by?.replace(/-.*/, '')} ${type}`)).toEqual(
    expect.arrayContaining([
      ...['ci deploy-started', 'ci service-scaled', 'ci instance-entered', 'ci secret-set'],
      ...['server lrp-desired', 'server credentials-created'],
    ]),
  );
});

test('a Compose project has environments too, and its x-skep gets no further than a manifest', async () => {
  writeFiles(box, {
    'compose.yaml': `name: shop
x-skep: { vars: { a: }, environments: { staging: { app: shop-composed, vars: { a: 1 } }, production: } }
services: { web: { image: web, x-skep: { placement: { tags: [pci] } } } }`,
  });
  const plan = (...flags) => asCi(['plan', 'compose.yaml', ...flags]);
  expect(
    await Promise.all([
      plan(),
      plan('--env', 'staging'),
      plan('--env', 'staging', '--app', 'shop-x'),
      plan('--env', 'production'),
    ]),
  ).toMatchObject([
    { code: 1, stderr: expect.stringMatching(/compose.yaml:2: .*choose one with --env/) },
    {
      code: 1,
      stdout: expect.stringContaining('as the app shop-composed'),
      stderr: expect.stringContaining('--tag pci'),
    },
    { code: 1, stderr: expect.stringContaining('shop-x/web asks for cells') },
    { code: 1, stderr: expect.stringContaining('--var a=VALUE') },
  ]);
});

test.for([
  [['apply'], 'choose one with --env: staging, production'],
  [['apply', '--env', 'production'], 'the deployer ci may use only shop-*, payrol, not "shop"'],
  [['exec', 'payroll/ledger', '--', 'id'], 'may use only'],
  [['exec', 'shop-raw', '--', 'id'], 'there is no app "shop-raw"'],
  [['exec', 'payrol', '--', 'id'], 'skep status lists them'],
  [['forward', 'payroll/ledger', '0:80'], 'may use only'],
  [['cp', 'payroll/ledger:a', 'a'], 'may use only'],
  [['cp', 'shop-raw:a', 'a'], 'there is no app "shop-raw"'],
  [['run', '--', 'id'], 'must name one'],
  [['secret', 'list', 'payroll'], 'may use only'],
  [['volume', 'list', 'payroll'], 'may use only'],
  [['events', 'payroll'], 'may use only'],
  [['events', 'payroll/ledger', '-f'], 'may use only'],
  [['volume', 'restore', 'shop-staging/web', '--from', 'payroll/ledger', '--yes'], 'may use only'],
])('skep %j is refused', async ([args, want]) => {
  const { code, stderr } = await asCi(args);
  expect([code > 0, stderr]).toEqual([true, expect.stringContaining(want)]);
});

test('completion asks the cluster that the command would go to', async () => {
  const own = sandbox();
  await own.skep(['context', 'add', 'ci', '--credentials', line]);
  const names = async (env, ...flags) => (await own.skep(['__complete', '--', ...flags, 'status', ''], { env })).stdout;
  const ours = 'shop-staging\n';
  await expect.poll(() => names({ SKEP_CREDENTIALS: line })).toBe(ours);
  await expect.poll(() => names({ SKEP_CONTEXT: 'ci' })).toBe(ours);
  await expect.poll(() => names({ SKEP_SERVER: 'http://127.0.0.1:1' }, '--context', 'ci')).toBe(ours);
  await own.skep(['context', 'use', 'ci']);
  await expect.poll(() => names({})).toBe(ours);
});

test("completion offers the manifest's environments", async () => {
  expect((await asCi(['__complete', '--', 'apply', '--env', ''])).stdout).toBe('staging\nproduction\n');
});

test('doctor does not tell it to set the server up again', async () => {
  const { stdout } = await asCi(['doctor']);
  expect(stdout).toMatch(/cells +not checked/);
  expect(stdout).not.toContain('skep setup');
});

test("the timeline names who fetched the server's backup", async () => {
  expect((await send(server.admin(), 'GET', '/api/v1/backup')).status).toBe(200);
  const events = async () => (await server.call(listEvents, { level: 'change', limit: 1000 })).events;
  await expect
    .poll(events)
    .toContainEqual(expect.objectContaining({ type: 'backup-read', by: expect.stringMatching(/^server-/) }));
});

/** What a route answers at first. A stream that stays open is read up to its first chunk, if it has one to send. */
async function answerOf(target, { method, path }, fields) {
  const filled = path.replace(/:(\w+)/g, (_, name) => fields[name] ?? 'x');
  const hasBody = method === 'POST' || method === 'PUT';
  const query = new URLSearchParams(Object.entries(fields).filter(([, value]) => typeof value !== 'object'));
  const response = await open(target, method, `${filled}?${query}`, {
    agent,
    body: hasBody ? JSON.stringify(fields) : '',
  });
  let text = '';
  for await (const chunk of response) if ((text += chunk) && /watch|follow/.test(path)) break;
  return `${response.statusCode} ${text}`;
}

test("every route answers the same for another's name as for one that nothing has", async () => {
  const naming = (app, id, guid, sha256) => ({
    ...{ app, id, guid, sha256, service: 'ledger', name: 'ledger', snapshot: 'abcdef12', value: 'v', values: {} },
    ...{ instances: 1, copy: 'c', cell: 'a', copies: [{ id: `${app}/ledger/data` }], command: ['true'] },
    manifest: 'app: x\njobs: { a: { command: x } }',
  });
  const real = ['payroll', 'their-run', theirs.guid, theirs.sha256];
  const invented = ['nothing', 'never-run', 'nothing__ledger__r1-1', '0'.repeat(64)];
  const routes = routesOf(server).filter(
    ({ method, path, scope }) => method !== 'UPGRADE' && path.startsWith('/api/') && scope !== 'open',
  );
  const alike = (text) => real.reduceRight((all, name, at) => all.replaceAll(name, invented[at]), text);
  let named = 0;
  for (const route of routes.filter(({ path }) => !path.endsWith('/follow'))) {
    const answer = await answerOf(ci, route, naming(...real));
    if (route.scope === 'named') expect(answer, route.path).toMatch(/^40[34]/);
    expect(alike(answer), route.path).toBe(await answerOf(ci, route, naming(...invented)));
    named += Number(route.scope === 'named');
  }
  expect(named).toBeGreaterThan(30);
  expect(await admin.app('payroll')).toMatchObject({ revisions: [{ number: 1 }] });
});

test('no list tells it of other work, though each would tell an admin', async () => {
  await expect.poll(() => admin.problems({ app: 'payroll' })).not.toEqual([]);
  const lists = routesOf(server).filter(
    ({ method, scope, path }) => method === 'GET' && scope === 'filtered' && !/:|why|tasks|ended/.test(path),
  );
  const asked = [
    ...lists.map((route) => [route, route.path.endsWith('follow') ? { after: 0 } : { limit: 500 }]),
    ...['payroll', 'payroll/hungry', theirs.guid, 'shop-raw'].map((name) => [
      { method: 'GET', path: '/api/v1/why' },
      { name },
    ]),
    [{ method: 'GET', path: '/api/v1/apps/payrol' }, {}],
  ];
  const TELLING = /payroll|ledger|salaries|shop-raw|token-created/;
  for (const [route, input] of asked) {
    expect(await answerOf(ci, route, input), route.path).not.toMatch(TELLING);
    expect(await answerOf(server.admin(), route, input), route.path).toMatch(TELLING);
  }
  expect(JSON.parse((await send(ci, 'GET', '/api/v1/overview')).body)).toMatchObject({ apps: 1, cells: [] });
});

test("another's archive exists for it only once it has shown that it has the bytes", async () => {
  const [{ sha256 }, client] = [theirs, new SkepClient(ci)];
  const request = { manifest: 'app: shop-spy\njobs: { look: { source: s, command: cat b } }', sources: { s: sha256 } };
  await expect(client.apply(request)).rejects.toThrow('has not been uploaded');
  const changes = `/api/v1/artifacts/${'1'.repeat(64)}/changes?bytes=1&base=${sha256}`;
  expect((await send(ci, 'PUT', changes)).status).toBe(404);
  expect(await new ApiClient(ci).call(findArtifact, { sha256 })).toEqual({ stored: false });

  const { body } = await send(server.admin(), 'GET', `/api/v1/artifacts/${sha256}`);
  expect(await client.uploadSource(body)).toBe(createHash('sha256').update(body).digest('hex'));
  const other = await server.deployer('other', { apps: ['blog'] });
  expect(await new ApiClient(other).call(findArtifact, { sha256 })).toEqual({ stored: false });
  await client.waitForDeploy(await client.apply(request));
  await client.remove('shop-spy');
});

test('rights go with the role alone, are listed, and do not pass to a later holder of the name', async () => {
  const create = (...flags) => box.skep(['credentials', 'create', 'x', ...flags]);
  expect(
    await Promise.all([
      create('--role', 'deployer'),
      create('--role', 'admin', '--app', 'shop'),
      create('--role', 'deployer', '--app', '*'),
    ]),
  ).toMatchObject([
    { code: 2, stderr: expect.stringContaining('needs --app') },
    { code: 2, stderr: expect.stringContaining('only with --role deployer') },
    { code: 2, stderr: expect.stringContaining('--app *: must be') },
  ]);
  const request = { role: 'admin', name: 'x', lifetimeMs: 1000, publicKey: (await newKeyPair()).publicKey };
  await expect(server.call(createCredentials, { ...request, rights: { apps: ['a'] } })).rejects.toThrow(
    'no other role',
  );
  expect((await box.skep(['credentials', 'list'])).stdout).toContain('--app shop-* --app payrol --allow host-stack');

  const first = await server.deployer('twice', { apps: ['blog'] });
  await box.skep(['credentials', 'revoke', 'twice']);
  await server.deployer('twice', { apps: ['payroll'] });
  expect(await statusOf(first, 'GET', '/api/v1/apps/payroll')).toBe(401);
});

test('the variable takes the content in each form, and an error never shows it', () => {
  const json = formatCredentials(ci);
  for (const text of [
    json,
    ` ${json.replaceAll('\n', '\r\n')}`,
    JSON.stringify(JSON.parse(json)),
    line.replace(/.{76}/g, '$&\n'),
  ])
    expect(readCredentials(text)).toEqual(ci);
  for (const text of [json.slice(0, 300), json.replaceAll('"', ''), line.slice(0, 200), line.slice(7), `'${json}'`])
    expect(() => readCredentials(text)).toThrow(
      /^cannot read the credentials in the text that was given as credentials: it is cut short or damaged$/,
    );
  for (const text of [undefined, '', '\n']) expect(() => readCredentials(text)).toThrow('no credentials were given');
});

test.for(RELEASES)("the release %s refuses a deployer's certificate", WITH_BUILD, async (commit, context) => {
  const own = sandbox();
  const earlier = running(own, (await released(context, commit)).program);
  await (await secureServer(earlier)).stop();
  // A copy with the same CA, since today's server migrates the store.
  cpSync(join(own.folder, 'server'), join(own.folder, 'copy'), { recursive: true });
  const today = await secureServer(own);
  const [target, reader] = [await today.deployer('ci', { apps: ['shop'] }), await today.identity('reader')];
  await today.stop();
  const old = await secureServer(earlier, [], { name: 'copy' });
  const statuses = [target, reader].map((one) => statusOf({ ...one, urls: [old.url] }, 'GET', '/api/v1/apps'));
  expect(await Promise.all(statuses)).toEqual([401, 200]);
});
