// A cluster of a release is upgraded one member at a time, as docs/guides/upgrading.md says, and no workload notices.
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { writeFiles } from '../apps/support.js';
import { steadyTraffic } from '../router/support.js';
import { isAlive, sandbox, SKEP } from '../support/cluster.js';
import { sharedPostgres, writeKeyFile } from '../support/postgres.js';
import { gatedScript, pidsIn } from '../support/workloads.js';
import { callApi } from './support/api.js';
import { gatedService, openGate, shutGate } from './support/members.js';
import { outputOf, released, RELEASES, running, WITH_BUILD } from './support/releases.js';

const postgres = sharedPostgres(afterAll);

// It takes a moment over each answer, so a request is always under way without the traffic taking up a core.
const WEB = `require('fs').appendFileSync(process.env.STARTS, process.pid + '\\n');
require('http')
  .createServer((request, response) => request.resume().on('end', () => setTimeout(() => response.end(process.env.WORD), 20)))
  .listen(process.env.PORT, '127.0.0.1', () => console.log('listening'));`;

const shop = (starts) => ({
  app: 'shop',
  env: { STARTS: starts, WORD: '${{ secrets.word }}' },
  services: {
    web: {
      ...{ source: 'web', build: 'true', command: ['node', 'server.cjs'], instances: 2, port: 8080 },
      ...{ health: { http: '/', timeout: '1m' }, routes: ['app.test'], after: ['migrate'] },
      env: { DB: '${{ services.db.host }}:${{ services.db.port }}' },
    },
    db: { source: 'web', command: 'exec node server.cjs', port: 5432, volumes: { data: 'data' } },
  },
  jobs: { migrate: { command: 'echo migrated' }, report: { command: 'true', schedule: '0 0 1 1 *' } },
});

/** Members that start as the release. `upgrade` stops one, and starts this skep with the same flags and port. */
function membersOf(box, program) {
  const members = new Map();
  async function start(name, args, listens, options) {
    const own = ['--data-dir', join(box.folder, name), ...(listens ? ['--listen', listens] : [])];
    members.set(name, { args, ...(await box.daemon([...args, ...own], options)) });
    return members.get(name);
  }
  return {
    start: (name, ...args) => start(name, args, args[0] !== 'cell' && '127.0.0.1:0', { program }),
    async upgrade(name) {
      const { args, url, stop } = members.get(name);
      await stop();
      await start(name, args, args[0] !== 'cell' && new URL(url).host, { program: SKEP });
    },
  };
}

async function releasedCluster(context, commit, serverNames, ...serverFlags) {
  const { program } = await released(context, commit);
  const box = sandbox();
  const [old, members] = [running(box, program), membersOf(box, program)];
  const urls = [];
  const flags = ['--lost-after', '2m', '--encryption-key-file', writeKeyFile(box.folder), ...serverFlags];
  for (const name of serverNames) urls.push((await members.start(name, 'server', ...flags)).url);
  Object.assign(box.env, {
    SKEP_SERVER: urls.join(),
    SKEP_CREDENTIALS: join(box.folder, serverNames[0], 'admin.json'),
  });
  const joining = async (role) => {
    const { token } = JSON.parse(await outputOf(old, ['token', 'create', '--role', role, '--json']));
    return ['--join-token', token];
  };
  for (const id of ['a', 'b'])
    await members.start(id, 'cell', '--id', id, '--stack', 'host=host', ...(await joining('cell')));
  const router = await members.start('router', 'router', ...(await joining('router')));

  const starts = join(box.scratch(), 'starts');
  writeFiles(box, { 'skep.yaml': JSON.stringify(shop(starts)), 'web/server.cjs': WEB });
  await outputOf(old, ['secret', 'set', 'shop/word'], { input: 'hello' });
  await outputOf(old, ['apply']);
  const statusOf = async (cli, app) => JSON.parse(await outputOf(cli, ['status', app, '--json']));

  /** The same processes run, the same manifest makes no revision, and the daily commands work. */
  async function expectUndisturbed(cli) {
    const statuses = async () => JSON.parse(await outputOf(cli, ['cells', '--json'])).map(({ status }) => status);
    await expect.poll(statuses).toEqual(['ready', 'ready']);
    await outputOf(cli, ['apply']);
    expect(await statusOf(cli, 'shop')).toMatchObject({ revision: 1, revisions: [{ number: 1 }] });
    expect(await outputOf(cli, ['run', 'shop/migrate'])).toBe('migrated\n');
    expect(await outputOf(cli, ['logs', 'shop/web'])).toBe('listening\nlistening\n');
    expect(await outputOf(cli, ['exec', 'shop/web', '--', 'sh', '-c', 'echo $WORD'])).toBe('hello\n');
    expect(pidsIn(starts).map(isAlive)).toEqual([true, true, true]);
  }

  async function underTraffic(work) {
    const traffic = steadyTraffic(new URL(router.url).port, { clients: 1 });
    await traffic.goesOn();
    await work();
    await traffic.goesOn();
    expect((await traffic.stop()).failures).toEqual([]);
  }

  return { box, old, upgrade: members.upgrade, statusOf, expectUndisturbed, underTraffic };
}

describe.for(RELEASES)('from %s', WITH_BUILD, (commit) => {
  test('the server, a cell, the router, the other cell and the command, in turn', async (context) => {
    const cluster = await releasedCluster(context, commit, ['server']);
    const { box, old, upgrade, statusOf, expectUndisturbed, underTraffic } = cluster;
    function deploy(cli, version) {
      const services = { web: gatedService('blog', version, { instances: 2 }) };
      writeFiles(box, { 'blog.json': JSON.stringify({ app: 'blog', services }) });
      return cli.start(['apply', 'blog.json']).exited;
    }

    // The release's commands are following a deploy and a run when the server changes under them.
    await deploy(old, 1);
    shutGate(box, 'blog-1');
    const deploying = deploy(old, 2);
    const task = gatedScript(box.scratch(), 'task');
    const run = old.start(['run', '--', 'sh', '-c', task.script]).exited;
    await expect.poll(task.starts).toHaveLength(1);
    await expect.poll(() => statusOf(old, 'blog')).toMatchObject({ services: [{ revision: 2, healthy: 1 }] });

    await underTraffic(async () => {
      await upgrade('server');
      await expectUndisturbed(old);
      openGate(box, 'blog-1');
      expect(await deploying).toMatchObject({ code: 0 });
      await upgrade('a');
      await expectUndisturbed(box);
    });
    // One instance goes to a cell of each version.
    expect(await deploy(box, 3)).toMatchObject({ code: 0 });
    const { services } = await callApi(box, 'GET', '/apps/blog?instances=9');
    const current = services[0].instances.filter(({ revision }) => revision === 3);
    expect(current.map(({ cellId }) => cellId).sort()).toEqual(['a', 'b']);

    await upgrade('router');
    await underTraffic(async () => {
      await upgrade('b');
      await expectUndisturbed(old);
    });
    task.open();
    expect([await run, task.starts().length]).toMatchObject([{ code: 7, stdout: 'before\nafter\n' }, 1]);
    // Cells of this skep stop what those of the release started.
    await outputOf(box, ['remove', 'shop', '--yes']);
    await expect.poll(() => pidsIn(join(box.folder, 'scratch/starts')).some(isAlive)).toBe(false);
  });

  test('on PostgreSQL, the standby and then the leader', async (context) => {
    const database = await (await postgres(context)).database();
    const cluster = await releasedCluster(context, commit, ['leader', 'standby'], '--database', database);
    await cluster.underTraffic(async () => {
      // The standby migrates the schema under the leader, which goes on.
      await cluster.upgrade('standby');
      await cluster.expectUndisturbed(cluster.old);
      await cluster.upgrade('leader');
      await cluster.expectUndisturbed(cluster.box);
    });
  });
});
