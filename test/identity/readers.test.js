import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { withoutUrlCredentials } from '../../src/api/url-secrets.js';
import { BbsClient } from '../../src/client/index.js';
import { encode } from '../../src/model/index.js';
import { sandbox } from '../support/cluster.js';
import { open, routesOf, secureServer, send } from '../support/secure-cluster.js';

const SECRET = 'hunter2';
const url = `https://me:${SECRET}@files.invalid/app.tgz?signature=${SECRET}`;
const env = [{ name: 'PASSWORD', value: SECRET }];
const files = [{ path: '/etc/key', content: SECRET }];
const run = { runAction: { path: 'sh', user: 'me', args: [`--key=${SECRET}`], env, volumeMountedFiles: files } };
const transfers = [
  { downloadAction: { from: url, to: '.', user: 'me' } },
  { uploadAction: { from: '.', to: url, user: 'me' } },
];
const mount = { driver: 'nfs', containerDir: '/data', mode: 'r' };
const workload = {
  rootFs: `docker://me:${SECRET}@registry.invalid/app#v1`,
  environmentVariables: env,
  action: { serialAction: { actions: [...transfers, { tryAction: { action: run } }] } },
  annotation: JSON.stringify({ callback: url }),
  cachedDependencies: [{ from: url, to: '.', cacheKey: url }],
  legacyDownloadUser: 'me',
  imageLayers: [{ url, destinationPath: '/', layerType: 1, mediaType: 1 }],
  imageUsername: SECRET,
  imagePassword: SECRET,
  volumeMounts: [
    { ...mount, shared: { volumeId: 'v', mountConfig: SECRET } },
    { ...mount, dedicated: { mounterId: 'm', mountConfig: SECRET, deviceConfig: SECRET } },
  ],
  volumeMountedFiles: files,
  policy: { files },
};
const json = (value) => Buffer.from(JSON.stringify(value));
const lrp = {
  ...workload,
  processGuid: 'web',
  domain: 'd',
  instances: 1,
  setup: run,
  monitor: run,
  sidecars: [{ action: run }],
  metricTags: { source_id: { static: 'web' } },
  checkDefinition: { checks: [{ httpCheck: { port: 80, path: `/health?key=${SECRET}` } }] },
  routes: {
    routes: {
      'cf-router': json([{ hostnames: ['web.localhost'], route_service_url: url }]),
      'diego-ssh': json({ container_port: 2222, private_key: SECRET }),
    },
  },
};

/** The routes that take a process guid all have it in their first field. */
function requestFor(path) {
  if (path.includes('tasks/get_by')) return encode('TaskByGuidRequest', { taskGuid: 'job' });
  const namesOne = path.includes('by_process_guid');
  return namesOne ? encode('DesiredLRPByProcessGuidRequest', { processGuid: 'web' }) : '';
}

const box = sandbox(afterAll);
let server, reader, reads;
const streams = [];
const decoded = (text) => text.replace(/^data: (.*)$/gm, (_, data) => Buffer.from(data, 'base64').toString('latin1'));

beforeAll(async () => {
  server = await secureServer(box, ['--no-placement', '--no-convergence'], { env: { SKEP_LOG_LEVEL: 'debug' } });
  reader = await server.identity('reader');
  reads = routesOf(server).filter(({ roles }) => roles.includes('reader'));
  for (const { method, path } of reads.filter(({ path }) => /^\/v1\/.*events/.test(path))) {
    const heard = { path, admin: '', reader: '' };
    for (const [who, target] of Object.entries({ admin: server.admin(), reader })) {
      (await open(target, method, path)).on('data', (chunk) => (heard[who] += chunk));
    }
    streams.push(heard);
  }

  const admin = new BbsClient(server.admin());
  await admin.desireLrp(lrp);
  await admin.updateDesiredLrp('web', { annotation: url });
  const instance = {
    actualLrpKey: { processGuid: 'web', index: 0, domain: 'd' },
    actualLrpInstanceKey: { instanceGuid: 'i', cellId: 'c' },
  };
  await admin.call('/v1/actual_lrps/claim', { processGuid: 'web', ...instance });
  await admin.call('/v1/actual_lrps/crash', { ...instance, errorMessage: `cannot download ${url}` });
  const hook = { ...workload, completionCallbackUrl: `http://127.0.0.1/hooks/${SECRET}` };
  await admin.desireTask({ taskGuid: 'never-run', domain: 'd', taskDefinition: hook });
  await admin.desireTask({ taskGuid: 'job', domain: 'd', taskDefinition: workload });
  await admin.call('/v1/tasks/start', { taskGuid: 'job', cellId: 'c' });
  await admin.call('/v1/tasks/complete', { taskGuid: 'job', cellId: 'c', result: SECRET, failureReason: url });
  admin.close();

  const manifest = { app: 'shop', env: { PASSWORD: SECRET }, services: { web: { command: `serve ${SECRET}` } } };
  writeFileSync(join(box.folder, 'skep.yaml'), JSON.stringify(manifest));
  expect(await box.skep(['apply', '--detach'])).toMatchObject({ code: 0 });
});

test('every list and get of the BBS shows a reader the records that an admin sees, without their secrets', async () => {
  const gets = reads.filter(({ path }) => /^\/v1\/(?!domains|cells|.*events)/.test(path));
  expect(gets.length).toBeGreaterThan(20);
  for (const { method, path } of gets) {
    const ask = async (target) =>
      (await send(target, method, path, { body: requestFor(path) })).body.toString('latin1');
    expect(await ask(server.admin()), path).toContain(SECRET);
    const shown = await ask(reader);
    expect(shown, path).toContain('REDACTED');
    expect(shown, path).not.toContain(SECRET);
  }
});

test('so does every event stream', async () => {
  const names = (text) => text.match(/^event: .*/gm);
  expect(streams).toHaveLength(9);
  for (const heard of streams) {
    await expect.poll(() => decoded(heard.admin), { message: heard.path }).toContain(SECRET);
    await expect.poll(() => names(heard.reader)?.join() === names(heard.admin).join()).toBe(true);
    expect(decoded(heard.reader), heard.path).not.toContain(SECRET);
  }
});

test('a reader still sees what is no secret', async () => {
  const client = new BbsClient(reader);
  const seen = await client.desiredLrp('web');
  client.close();
  expect(seen).toMatchObject({
    instances: 1,
    rootFs: 'docker://REDACTED@registry.invalid/app#v1',
    environmentVariables: [{ name: 'PASSWORD', value: 'REDACTED' }],
    monitor: { runAction: { path: 'sh', args: ['REDACTED'] } },
  });
  expect(JSON.parse(Buffer.from(seen.routes.routes['cf-router']))).toMatchObject([{ hostnames: ['web.localhost'] }]);
});

test("none of skep's own routes shows a reader a secret, and the server's log has none", async () => {
  const answers = {};
  for (const { method, path } of reads.filter(({ path }) => !path.startsWith('/v1/'))) {
    const filled = path.replace(':app', 'shop').replace(/:\w+/g, 'web');
    const body = method === 'GET' ? '' : '{"app":"shop"}';
    const response = await open(reader, method, `${filled}?app=shop&name=shop&instances=9`, { body });
    answers[path] = '';
    // A stream begins with what there is now, and then stays open.
    for await (const chunk of response) if ((answers[path] += chunk).endsWith('\n')) break;
  }
  expect(answers['/api/v1/apps/:app']).toContain('"name":"web"');
  expect(JSON.stringify(answers)).not.toContain(SECRET);
  expect(server.output.stderr).not.toContain(SECRET);
});

const digest = `@sha256:${'a'.repeat(64)}`;
test.for([
  ['https://host/a#b', 'https://host/a#b'],
  ['postgres://me:p@ss/word@db:5432/x', 'postgres://REDACTED@db:5432/x'],
  ['get https://host/a?to=a@b&key=1 failed', 'get https://host/a?REDACTED failed'],
  [`docker://host/app${digest}`, `docker://host/app${digest}`],
  [`docker://me:pw@host/app${digest}`, `docker://REDACTED@host/app${digest}`],
])('%s is shown as %s', ([text, want]) => expect(withoutUrlCredentials(text)).toBe(want));
