// What happens to the fixtures' cluster. It leaves every kind of record, and a deploy in each state.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { processesIn } from '../../support/cluster.js';
import { callApi } from './api.js';
import { shop, staged, writeManifest } from './apps.js';
import {
  CELL_ADDRESS,
  LIFETIME,
  openGate,
  ROUTER_ADDRESS,
  shutGate,
  startCell,
  startRouter,
  startServer,
} from './members.js';
import { outputOf, setClock } from './releases.js';
import { initTerraform, TERRAFORMS } from './terraform.js';

const DAY_MS = 86_400_000;

async function until(what, holds) {
  console.log(`waiting until ${what}`);
  for (const deadline = Date.now() + 300_000; !(await holds()); await sleep(200)) {
    if (Date.now() > deadline) throw new Error(`gave up waiting until ${what}`);
  }
}

function keptProcesses(box, text) {
  const isMeant = (pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(text);
  return processesIn(join(box.folder, 'kept/instances')).filter(isMeant);
}

function operatorOf(box) {
  const skep = (...args) => outputOf(box, args);
  const json = async (...args) => JSON.parse(await skep(...args, '--json'));
  const api = (...args) => callApi(box, ...args);
  const status = (app) => api('GET', `/apps/${app}?instances=10`);
  return {
    skep,
    json,
    api,
    status,
    service: async (app, name) => (await status(app)).services.find((service) => service.name === name),
    apply: (manifest, ...flags) => skep('apply', writeManifest(box, manifest), ...flags),
    setSecret: (name, input) => outputOf(box, ['secret', 'set', name], { input }),
    joining: async (role = 'cell') => ['--join-token', (await json('token', 'create', '--role', role)).token],
  };
}

/** Revisions that were live, failed and were rolled back to. */
async function deployShop(box) {
  const { skep, apply, setSecret, api } = operatorOf(box);
  const selfSigned = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 -subj /CN=pay.test';
  const pem = execFileSync('openssl', [...selfSigned.split(' '), '-keyout', '-'], { stdio: 'pipe' });
  for (const [name, value] of Object.entries({ certificate: pem, account: 'acme', api_key: 'first-key' }))
    await setSecret(`shop/${name}`, value);
  await apply(shop);
  await setSecret('shop/api_key', 'second-key');
  const broken = { ...shop.services.web, command: 'echo cannot start; exit 9' };
  await box.skep(['apply', writeManifest(box, { ...shop, services: { ...shop.services, web: broken } })]);
  await skep('rollback', 'shop', '1');
  await apply(shop);
  shutGate(box, 'report');
  await api('PUT', '/runs/report', { app: 'shop', name: 'report' });
  await skep('run', '--', 'echo', 'of no app');
}

async function crashWeb(box) {
  const { service } = operatorOf(box);
  for (const pid of keptProcesses(box, 'node\0server.cjs')) process.kill(pid, 'SIGKILL');
  const isBack = ({ lastCrash, healthy }) => lastCrash && healthy === 1;
  await until('a crashed instance is back', async () => isBack(await service('shop', 'web')));
}

async function addSmallRecords(box) {
  const { skep, api } = operatorOf(box);
  for (const name of ['ann', 'bob'])
    await skep('credentials', 'create', name, '--ttl', LIFETIME, '--out', `${name}.json`);
  await skep('credentials', 'revoke', 'bob');
  await skep('node-config', 'set', '--default', 'policy=static');
  await skep('domain', 'set', 'for-a-while', '--ttl', '86400');
  await api('POST', '/nodes/work/capacity', { capacities: { 'example.test/gpu': '2' } });
  const taint = { key: 'spot', value: 'yes', effect: 'PreferNoSchedule', timeAdded: '2020-01-01T00:00:00Z' };
  const patches = [
    { op: 'add', path: '/metadata/annotations/note', value: 'by a tool' },
    { op: 'add', path: '/spec/taints', value: [taint] },
  ];
  await api('POST', '/nodes/work/patch', { patches });
}

/** An LRP that fits nowhere, with more instances than the timeline lists, and a copy that a cell of 2016 evacuates. */
async function addRawLrp(box, root) {
  const { BbsClient, readCredentials } = await import(join(root, 'dist/lib/client.js'));
  const client = new BbsClient({ ...readCredentials(box.env.SKEP_CREDENTIALS), urls: [box.env.SKEP_SERVER] });
  const [processGuid, domain] = ['raw', 'raw'];
  const action = { runAction: { path: '/bin/true', user: 'skep:default' } };
  const metricTags = { source_id: { static: 'raw' } };
  await client.desireLrp({ processGuid, domain, rootFs: 'preloaded:other', instances: 12, action, metricTags });
  await client.call('/v1/actual_lrps/evacuate_running', {
    actualLrpKey: { processGuid, domain, index: 0 },
    actualLrpInstanceKey: { instanceGuid: 'evacuated', cellId: 'left' },
    actualLrpNetInfo: { address: CELL_ADDRESS },
    ttl: 86_400n,
  });
  client.close();
}

/** A rebalance and a drain, each with a move under way, a cell that has left and one that is lost. */
async function stageMoves(box) {
  const { skep, json, api, apply, joining, service } = operatorOf(box);
  const lost = await startCell(box, 'lost', [], '--tag', 'payments', ...(await joining()));
  await lost.stop('SIGKILL');
  await apply(staged.spreading());
  const left = await startCell(box, 'left', ['spread'], ...(await joining()));
  const [, second] = await json('rebalance', '--dry-run');
  shutGate(box, `spreading-${second.index}`);
  await api('POST', '/rebalance', {});

  await startCell(box, 'drained', ['drain'], ...(await joining()));
  await apply(staged.draining());
  await api('POST', '/nodes/work/patch', { patches: [{ op: 'add', path: '/metadata/labels/drain', value: 'yes' }] });
  shutGate(box, 'draining-0');
  await skep('drain', 'drained', '--deadline', '24h', '--force', '--yes', '--detach');
  await until('the second move has begun', async () => (await api('GET', '/rebalance')).moves[0].result);
  await until('the drain has begun', async () => (await service('draining', 'web')).starting === 1);
  await until('a cell is lost', async () => (await json('cells')).some(({ status }) => status === 'lost'));
  return left;
}

async function stageRollouts(box) {
  const { skep, apply, status, service } = operatorOf(box);
  for (const name of ['rolling', 'migrating', 'undoing', 'restarting']) await apply(staged[name](1));
  for (const gate of ['half-1', 'canary-0', 'second', 'crash', 'restarting-0']) shutGate(box, gate);
  await apply(staged.rolling(2), '--detach');
  await apply(staged.rolling(3), '--detach');
  await apply(staged.migrating(2), '--detach');
  await apply(staged.undoing(2), '--detach');
  await skep('restart', 'restarting/web', '--detach');
  await box.skep(['apply', writeManifest(box, staged.failed())]);

  const hasRolled = ({ rollout, previous, stopping }) => rollout.phase === 'done' && previous + stopping === 0;
  await until('one service has rolled', async () => hasRolled(await service('undoing', 'good')));
  shutGate(box, 'good-0');
  openGate(box, 'crash');
  await until('it rolls back', async () => (await service('undoing', 'good')).rollout?.phase === 'undoing');
  await until('another is half way', async () => (await service('rolling', 'half')).healthy === 1);
  await until('a job runs', async () => (await status('migrating')).deploy.jobs.at(-1).run?.state === 'running');
}

async function stageResources(box) {
  const { api, apply } = operatorOf(box);
  for (const name of ['preparing', 'repeating', 'removing']) await apply(staged[name](1));
  await box.skep(['apply', writeManifest(box, staged.refused())]);
  await api('DELETE', '/apps/removing?deleteResources=true');
  for (const gate of ['preparing-configure', 'repeating-configure', 'interrupted-create']) shutGate(box, gate);
  // Not by the command, which would wait at the gate for a plan.
  for (const manifest of [staged.preparing(2), staged.repeating(), staged.interrupted()]) {
    const consent = { confirmed: ['key'] };
    await api('POST', '/apps', { manifest: JSON.stringify(manifest), resources: consent });
  }
  const stateOf = async () => (await api('GET', '/apps/interrupted/resources')).resources[0]?.state;
  await until('a resource is being made', async () => (await stateOf()) === 'creating');
}

/** Gives what a test cannot learn from the fixtures' files. */
export async function playScenario(box, root) {
  const { skep, json, api, joining } = operatorOf(box);
  // In the past, so that the certificates are valid even on a machine whose clock is behind.
  const beganMs = Date.now() - 730 * DAY_MS;
  setClock(box, beganMs);
  let server = await startServer(box);
  let kept = await startCell(box, 'kept', ['kept'], '--zone', 'north', ...(await joining()));
  const work = await startCell(box, 'work', ['work', 'spread'], ...(await joining()));
  let router = await startRouter(box, '--tls-listen', `${ROUTER_ADDRESS}:0`, ...(await joining('router')));
  await deployShop(box);

  // Three days of downtime, for the schedules to miss, and then a restore.
  await skep('backup', 'early.backup');
  for (const member of [server, kept, work, router]) await member.stop();
  setClock(box, beganMs + 3 * DAY_MS);
  await skep('restore', 'early.backup', '--data-dir', server.dataDir, '--yes');
  server = await server.restart();
  [kept, router] = await Promise.all([kept, router, work].map((member) => member.restart()));
  await until('the cells are back', async () => (await json('cells')).every(({ status }) => status === 'ready'));
  await skep('resume');

  await addSmallRecords(box);
  await api('PUT', '/runs/flaky', { app: 'shop', name: 'flaky' });
  const left = await stageMoves(box);
  await stageRollouts(box);
  for (const cli of TERRAFORMS) await (await initTerraform(undefined, box, cli)).apply();
  await crashWeb(box);
  await left.stop();
  // This empties SQLite's log, so that the fixture has a short one.
  await server.stop();
  server = await server.restart();
  await until('the cells are back', async () => (await json('cells')).every(({ status }) => status !== 'disconnected'));
  await addRawLrp(box, root);
  await stageResources(box);
  const { token } = await json('token', 'create', '--ttl', '24h');

  await skep('backup', 'cluster.backup');
  await server.stop('SIGKILL');
  const stoppedAt = new Date(Date.now() + Number(box.env.CLOCK_OFFSET_MS)).toISOString();
  await router.stop();
  // Two jobs end while their cell is away, so that only its data folder knows how.
  await kept.stop();
  for (const gate of ['report', 'second']) openGate(box, gate);
  await until('the jobs have ended', () => keptProcesses(box, 'gates/').length === 0);
  return { stoppedAt, joinToken: token };
}
