// A small production cluster, and the things that people keep doing to it. The random kills and the soak share it.
// Call it only inside a network namespace of your own: the server, the router and Pebble listen there, and each cell is
// on a host of its own, behind a bridge.
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../bench/support/measure.js';
import { getApp } from '../../src/api/apps/apps.js';
import { listRuns, startRun } from '../../src/api/apps/runs.js';
import { putSetting } from '../../src/api/settings/endpoints.js';
import { getVolumeOperation, listVolumes, moveVolumes, removeVolumes } from '../../src/api/volumes/endpoints.js';
import { DEFAULT_LIMITS } from '../../src/cell/logs/log-store.js';
import { MALLOC_MMAP_THRESHOLD_ } from '../../src/machine/units.js';
import { BUSYBOX, makeRoot } from '../containers/images.js';
import { startPebble } from '../router/pebble.js';
import { request } from '../router/support.js';
import { host } from '../support/hosts.js';
import { findOnPath, needPeer, PEERS_FOLDER } from '../support/peers.js';
import { secureServer } from '../support/secure-cluster.js';

const SERVER = '192.0.2.100';
const [HTTP_PORT, TLS_PORT] = [8080, 8443];
const BUILDAH = join(PEERS_FOLDER, 'buildah/bin/buildah');
const PATIENTLY = { everyMs: 250, limitMs: 600_000 };
const QUICK = { port: 80, memory: '32MB', rollout: { watch: 0, deadline: '10m' }, stop: { signal: 'SIGKILL' } };

const cgi = (script) => `#!/bin/sh\n${script}\n`;
const ANSWER = "printf 'Content-Type: text/plain\\r\\n\\r\\n'";
const DB = {
  ...QUICK,
  stack: 'busybox',
  command: `echo started >>/data/starts; cd /tmp; mkdir cgi-bin
    cp /db.sh cgi-bin/db; chmod +x cgi-bin/db; exec httpd -f -h /tmp`,
  files: {
    '/db.sh': cgi(`${ANSWER}; case $QUERY_STRING in
      writes|starts) cat /data/$QUERY_STRING;;
      *) echo $QUERY_STRING >>/data/writes && echo stored;;
    esac`),
  },
  volumes: { data: '/data' },
  allow: ['shop'],
};
const TO_DB = cgi(`${ANSWER}; wget -qO- "http://db.store.internal/cgi-bin/db?$QUERY_STRING"`);
const DOCKERFILE = `FROM scratch
COPY busybox /bin/busybox
RUN ["/bin/busybox", "--install", "-s", "/bin"]
COPY --chmod=755 to-db /www/cgi-bin/db
COPY version /www/index.html
RUN head -c 500000 /dev/urandom >/dependencies
CMD ["httpd", "-f", "-h", "/www"]
`;

async function startDaemons(box, storeFlags) {
  Object.assign(box.env, { MALLOC_MMAP_THRESHOLD_ });
  execFileSync('sh', ['-ec', `ip link add lan type bridge; ip address add ${SERVER}/24 dev lan; ip link set lan up`]);
  const server = await secureServer(box, ['--listen', `${SERVER}:8889`, '--lost-after', '5m', ...storeFlags]);
  const root = makeRoot(join(box.folder, 'root'));
  const joining = async (role, name) => [
    ...[role, '--server', server.url, '--join-token', await server.token(role)],
    ...['--data-dir', join(box.folder, name)],
  ];
  async function cell(id, number) {
    const machine = await host(box, `host-${id}`);
    const plug = `ip link add plug${number} type veth peer name eth0 netns ${machine.pid}`;
    execFileSync('sh', ['-ec', `${plug}; ip link set plug${number} master lan up`]);
    machine.sh(`mount -t tmpfs run /run; ip address add 192.0.2.${number}/24 dev eth0; ip link set eth0 up`);
    const programs = ['--busybox', BUSYBOX, '--buildah', BUILDAH, '--stack', `busybox=${root}`];
    return machine.daemon([...(await joining('cell', id)), '--id', id, ...programs]);
  }
  const ports = ['--listen', `127.0.0.1:${HTTP_PORT}`, '--tls-listen', `127.0.0.1:${TLS_PORT}`];
  const startingRouter = joining('router', 'router').then((args) => box.daemon([...args, ...ports]));
  const [a, b, router] = await Promise.all([cell('a', 1), cell('b', 2), startingRouter]);
  return { server, a, b, router };
}

/**
 * Three apps. `store` has a database with a volume. `shop` is built from a Dockerfile, and passes writes on to the
 * database by its name. `front` changes only in its HTTPS routes. Each operation outlasts a daemon that is away.
 */
export async function startSite(box, { context, storeFlags = [] } = {}) {
  needPeer(context, existsSync(BUILDAH), 'run .ci/peers/buildah.sh');
  needPeer(context, ['wg', 'wireguard-go', 'conntrack'].every(findOnPath), 'run .ci/peers/network.sh');
  const pebble = await startPebble(context, box, { httpPort: HTTP_PORT });
  const daemons = await startDaemons(box, storeFlags);
  const { call } = daemons.server;

  async function ask(endpoint, input) {
    let answer;
    await until(async () => (answer = await call(endpoint, input).catch(() => undefined)), PATIENTLY);
    return answer;
  }

  const get = (name, path) =>
    request(TLS_PORT, {
      client: https,
      host: name,
      servername: name,
      ca: pebble.root,
      path,
      signal: AbortSignal.timeout(10_000),
    }).then(
      ({ status, text }) => (status === 200 ? text : undefined),
      () => undefined,
    );

  /** Resolves once the revision is live. The command is run again if it lost its server, or a CA refused. */
  async function apply(app, services, files = {}) {
    const cwd = box.scratch(`app-${app}`);
    for (const [name, text] of Object.entries({ ...files, 'skep.yaml': JSON.stringify({ app, services }) }))
      writeFileSync(join(cwd, name), text);
    for (let attempt = 1; ; attempt++, await sleep(500)) {
      const { code, stdout, stderr } = await box.skep(['apply'], { cwd });
      const { revisions = [] } = code === 0 ? {} : await call(getApp, { app }).catch(() => ({}));
      if (code === 0) return;
      if (attempt === 20 || revisions.at(-1)?.state === 'failed') throw new Error(stdout + stderr);
    }
  }

  async function untilServed(name, text, applyAgain) {
    await until(async () => {
      if ((await get(name, '/')) === text) return true;
      // A router that was down when the CA came has earned a refusal, and only a user shortens the wait after that.
      const { services = [] } = await call(getApp, { app: name === 'shop.test' ? 'shop' : 'front' }).catch(() => ({}));
      if (services[0]?.certificates?.some(({ endsAt, phase }) => !endsAt && !phase)) await applyAgain();
    }, PATIENTLY);
  }

  const done = { builds: 0, certificates: 0, moves: 0 };

  async function build() {
    const version = `version ${done.builds}`;
    const web = { ...QUICK, source: '.', build: { dockerfile: 'Dockerfile' }, instances: 2 };
    const files = { Dockerfile: DOCKERFILE, 'to-db': TO_DB, version };
    const deploy = () => apply('shop', { web: { ...web, routes: ['https://shop.test'] } }, files);
    await deploy();
    await untilServed('shop.test', version, deploy);
    done.builds++;
  }

  async function certify() {
    const name = `site-${done.certificates}.test`;
    const command = 'printf front >/tmp/index.html; exec httpd -f -h /tmp';
    const web = { ...QUICK, stack: 'busybox', command, instances: 2, routes: [`https://${name}`] };
    const deploy = () => apply('front', { web });
    await deploy();
    await untilServed(name, 'front', deploy);
    done.certificates++;
  }

  async function ending({ id }) {
    let operation;
    await until(async () => (operation = await ask(getVolumeOperation, { id })).endedAt, PATIENTLY);
    return operation;
  }

  /** Resolves to the operation as it ended. */
  async function move() {
    const from = (await ask(listVolumes, {})).volumes.find(({ state }) => state === 'in-use').cellId;
    const input = { app: 'store', service: 'db', cell: from === 'a' ? 'b' : 'a' };
    let begun;
    // A call may take effect though its answer is lost.
    await until(async () => {
      begun = await call(moveVolumes, input).catch(async () => (await ask(listVolumes, {})).operations[0]);
      return (
        begun ?? (await ask(listVolumes, {})).volumes.some(({ state, cellId }) => state === 'in-use' && cellId !== from)
      );
    }, PATIENTLY);
    const operation = begun ? await ending(begun) : { phase: 'done', attempt: 1 };
    if (operation.phase === 'done') done.moves++;
    return operation;
  }

  /** skep never deletes the copy that a move leaves behind. An operator does. */
  async function removeKeptCopies() {
    for (const { id, copy, cellId } of (await ask(listVolumes, {})).volumes)
      if (copy) await ending(await call(removeVolumes, { cell: cellId, copies: [{ id, copy }] }));
  }

  /** Runs jobs until each cell keeps as many logs as it ever will. Until then, its memory is meant to grow. */
  async function fillHistories() {
    const [job, limit, ended] = [{ app: 'front', name: 'web' }, 20, { a: 0, b: 0 }];
    for (let round = 0; Math.min(ended.a, ended.b) < DEFAULT_LIMITS.deadContainers; round++) {
      const start = (_, at) => call(startRun, { ...job, id: `fill-${round}-${at}`, command: ['true'] });
      await Promise.all(Array.from({ length: limit }, start));
      let runs;
      await until(
        async () => ({ runs } = await call(listRuns, { ...job, limit })).runs.every((run) => run.endedAt),
        PATIENTLY,
      );
      for (const { state, reason, cellId } of runs) {
        if (state !== 'succeeded') throw new Error(`a run ${state}: ${reason}`);
        ended[cellId]++;
      }
    }
  }

  const db = (query) => get('shop.test', `/cgi-bin/db?${query}`);
  const set = (key, value) => call(putSetting, { key, value });

  await Promise.all([set('acme.directory', pebble.directory), set('acme.email', 'ops@shop.test')]);
  copyFileSync(BUSYBOX, join(box.scratch('app-shop'), 'busybox'));
  await Promise.all([apply('store', { db: DB }), build(), certify()]);
  await until(async () => (await db('first'))?.includes('stored'), PATIENTLY);
  return { daemons, pebble, done, ask, set, db, build, certify, move, removeKeptCopies, fillHistories };
}
