// What a release stored opens whole. The release itself opens the same fixtures, and says what they hold.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { BbsClient, readCredentials } from '../../src/client/index.js';
import { sharedPostgres } from '../support/postgres.js';
import { lostValues } from './guards/answers.js';
import { callApi } from './support/api.js';
import { factsOf, fileOf, loadDump, unpacked } from './support/fixtures.js';
import { startServer } from './support/members.js';
import { outputOf, released, RELEASES, running, setClock, WITH_BUILD } from './support/releases.js';

const postgres = sharedPostgres(afterAll);

/** No cell comes back in these tests, and none is given up, so the records stay as they are. */
const STILL = ['--lost-after', '24h'];

const keyOf = (box) => join(box.folder, 'server/encryption.key');

function withoutSqlite(box) {
  for (const file of ['skep.db', 'skep.db-wal']) rmSync(join(box.folder, 'server', file), { force: true });
}

/** Each readies a store for the sandbox's program, and gives its server's flags. */
const STORES = {
  'SQLite store': () => [],
  async backup(box, commit) {
    withoutSqlite(box);
    await outputOf(box, ['restore', fileOf(commit, 'cluster.backup'), '--data-dir', 'server']);
    return [];
  },
  async 'PostgreSQL dump'(box, commit, context) {
    const url = await (await postgres(context)).database();
    withoutSqlite(box);
    loadDump(commit, url);
    return ['--database', url, '--encryption-key-file', keyOf(box)];
  },
};

const pick = (object, ...names) => Object.fromEntries(names.map((name) => [name, object[name]]));
const omit = (object, ...names) => Object.fromEntries(Object.entries(object).filter(([name]) => !names.includes(name)));

/** Why a run waits, and for how long, depends on when it is asked. */
const runFacts = (run) => (run.endedAt ? run : omit(run, 'reason', 'startsAt'));

/** Without the verdicts, such as `healthy`, which a later skep may judge better. */
async function appFacts(get, name) {
  const { revision, revisions, deploy, services, jobs } = await get(`/apps/${name}?instances=10`);
  return {
    revision,
    revisions,
    deploy: deploy && { revision: deploy.revision, jobs: deploy.jobs.map(({ name, run }) => [name, run?.id]) },
    services: services.map((service) => ({
      ...pick(service, 'name', 'revision', 'processGuid', 'desired', 'stopping', 'lastCrash'),
      phase: service.rollout?.phase,
      instances: service.instances.map((instance) => omit(instance, 'state')),
    })),
    jobs: jobs.map((job) => pick(job, 'name', 'schedule')),
    runs: (await get(`/apps/${name}/runs`)).runs.map(runFacts),
    resources: (await get(`/apps/${name}/resources`)).resources.map((resource) =>
      omit(resource, resource.state === 'interrupted' && 'since'),
    ),
  };
}

async function bbsFacts({ env }) {
  const client = new BbsClient({ ...readCredentials(env.SKEP_CREDENTIALS), urls: [env.SKEP_SERVER] });
  const facts = {
    domains: await client.domains(),
    lrps: await client.desiredLrps(),
    // Why work is not placed is worked out anew.
    instances: (await client.actualLrps()).map((instance) =>
      pick(instance, 'actualLrpKey', 'state', 'presence', 'crashCount', 'actualLrpInstanceKey', 'actualLrpNetInfo'),
    ),
    tasks: (await client.tasks()).map((task) =>
      pick(task, 'taskGuid', 'taskDefinition', 'state', 'createdAt', 'cellId'),
    ),
  };
  client.close();
  return JSON.parse(JSON.stringify(facts, (_, value) => (typeof value === 'bigint' ? String(value) : value)));
}

async function factsIn(box, { stoppedAt }) {
  const get = (path) => callApi(box, 'GET', path);
  // After a restore's hold, this is the one thing that a server without cells does with these fixtures.
  await callApi(box, 'DELETE', '/hold');
  await expect.poll(async () => (await get('/apps/interrupted')).revisions[0].state).toBe('failed');
  const facts = await bbsFacts(box);
  for (const { name } of (await get('/apps')).apps) facts[`app ${name}`] = await appFacts(get, name);
  for (const path of ['/secrets', '/credentials', '/node-configs', '/nodes/work', '/rebalance', '/cells'])
    facts[path] = await get(path);
  facts.events = (await get(`/events?limit=10000&until=${stoppedAt}`)).events;
  return facts;
}

describe.for(RELEASES)('what %s stored', WITH_BUILD, (commit) => {
  test.for(Object.keys(STORES))('its %s opens whole', async (kind, context) => {
    const { program } = await released(context, commit);
    const answers = [];
    for (const box of [running(unpacked(commit), program), unpacked(commit)]) {
      const flags = await STORES[kind](box, commit, context);
      // Completed tasks expire, so both programs must start at the same time of the fixtures' day.
      setClock(box, Date.parse(factsOf(commit).stoppedAt));
      const server = await startServer(box, ...STILL, ...flags);
      answers.push(await factsIn(box, factsOf(commit)));
      await server.stop();
    }
    expect(answers[0]['app shop'].revisions.length).toBeGreaterThan(3);
    expect(lostValues(...answers, kind)).toEqual([]);
  });

  test.for(['SQLite store', 'PostgreSQL dump'])(
    'it refuses its %s once this skep has opened it',
    async (kind, context) => {
      const { program } = await released(context, commit);
      const box = unpacked(commit);
      const flags = await STORES[kind](box, commit, context);
      const server = await startServer(box, ...flags);
      await outputOf(box, ['backup', 'newer.backup']);
      await server.stop();
      const old = running(box, program);
      await expect(startServer(old, ...flags)).rejects.toThrow('a newer skep wrote it');
      await expect(outputOf(old, ['restore', 'newer.backup', '--data-dir', 'server'])).rejects.toThrow('a newer skep');
    },
  );
});
