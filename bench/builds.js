// A one-line change to an app with 20,000 files of dependencies, from `skep apply` to the new instance healthy, beside
// buildah's own cached build. Then what storing a result of 1 GB costs the server. It needs root, .ci/peers/containers.sh
// and .ci/peers/buildah.sh, and runs in namespaces of its own. PARTS=installed,uploaded,store chooses among its parts.
import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeFiles } from '../test/apps/support.js';
import { BUSYBOX, imageOf, layerOf, makeRoot, startRegistry } from '../test/containers/images.js';
import { sandbox } from '../test/support/cluster.js';
import { PEERS_FOLDER } from '../test/support/peers.js';
import { apiOf } from './support/api.js';
import { longestStallMs, median, peakRssMib, report, timed, until } from './support/measure.js';

const [PACKAGES, FILES_EACH, REPEATS] = [1000, 20, Number(process.env.REPEATS ?? 5)];
const PARTS = (process.env.PARTS ?? 'installed,uploaded,store').split(',');
const BUILDAH = join(PEERS_FOLDER, 'buildah/bin/buildah');
const network = readlinkSync('/proc/self/ns/net');
process.env.PATH += ':/usr/sbin:/sbin';

if ((process.argv[2] ?? network) === network) {
  const again = ['--net', '--pid', '--mount-proc', '--kill-child', 'sh', '-c', '"$@"; exit', 'sh', process.execPath];
  process.exit(spawnSync('unshare', [...again, import.meta.filename, network], { stdio: 'inherit' }).status ?? 1);
}
execFileSync('ip', ['link', 'set', 'lo', 'up']);

const box = sandbox(null);
const registry = await startRegistry(join(box.folder, 'registry'));

function writeDependencies(folder) {
  const paths = Array.from({ length: PACKAGES * FILES_EACH }, (_, at) => `node_modules/p${at % PACKAGES}/${at}.js`);
  writeFiles({ folder }, Object.fromEntries(paths.map((path) => [path, randomBytes(256).toString('hex').repeat(8)])));
}

function bareBuildah(cwd) {
  const folder = join(box.folder, 'bare');
  writeFiles(
    { folder },
    {
      'policy.json': JSON.stringify({ default: [{ type: 'insecureAcceptAnything' }] }),
      'containers.conf': `[containers]\ndefault_ulimits = []\n[engine]\nhelper_binaries_dir = ["${folder}"]\n[network]\nnetwork_backend = "netavark"\nnetwork_config_dir = "${folder}/networks"\n`,
    },
  );
  writeFileSync(join(folder, 'netavark'), '', { mode: 0o755 });
  const storage = ['--root', join(folder, 'root'), '--runroot', join(folder, 'run'), '--storage-driver', 'overlay'];
  const flags = ['--layers', '--isolation=chroot', '--network=host', '--tls-verify=false', '--ulimit=nofile=1024:1024'];
  const args = [...storage, 'build', ...flags, '--ulimit=nproc=1024:1024', `--signature-policy=${folder}/policy.json`];
  const env = { ...process.env, CONTAINERS_CONF: join(folder, 'containers.conf') };
  return timed(() => execFileSync(BUILDAH, args, { cwd, env, stdio: 'pipe', encoding: 'utf8' }));
}

async function skep(args, cwd) {
  const { code, stdout, stderr } = await box.skep(args, { cwd });
  if (code !== 0) throw new Error(stdout + stderr);
}

async function redeploy(api, app, steps, prepare) {
  const cwd = join(box.folder, app);
  const web = { source: '.', build: { dockerfile: 'Dockerfile' }, port: 80, stop: { signal: 'SIGKILL' } };
  writeFiles(
    { folder: cwd },
    {
      Dockerfile: `FROM ${registry.host}/base\nWORKDIR /app\n${steps}\nCOPY src src\nCMD ["httpd", "-f", "-h", "src"]\n`,
      'skep.yaml': JSON.stringify({ app, services: { web: { ...web, rollout: { watch: 0 } } } }),
    },
  );
  prepare(cwd);
  const times = { bare: [], skep: [] };
  for (let repeat = 0; repeat <= REPEATS; repeat++) {
    writeFiles({ folder: cwd }, { 'src/index.html': `version ${repeat}\n` });
    times.bare.push(await bareBuildah(cwd));
    const isHealthy = async () => {
      const { services = [] } = await api.json('GET', `/apps/${app}`).catch(() => ({}));
      return services[0]?.instances.some(({ revision, state }) => revision === repeat + 1 && state === 'running');
    };
    const [ms] = await Promise.all([timed(() => until(isHealthy, { everyMs: 50 })), skep(['apply'], cwd)]);
    times.skep.push(ms);
  }
  const [bare, own] = [median(times.bare.slice(1)), median(times.skep.slice(1))];
  report(`${app}: first deploy`, times.skep[0], 'ms', `buildah ${times.bare[0].toFixed(0)} ms`);
  report(
    `${app}: one line changed`,
    own,
    'ms',
    `buildah ${bare.toFixed(0)} ms, target ${(1.5 * bare + 2000).toFixed(0)} ms`,
  );
  await skep(['remove', app, '--yes']);
}

async function store(server, cell) {
  const [api, cwd] = [apiOf(server), join(box.folder, 'large')];
  const job = { source: '.', build: { run: 'head -c 1000000000 /dev/urandom >weights' }, command: 'true' };
  writeFiles({ folder: cwd }, { 'skep.yaml': JSON.stringify({ app: 'large', jobs: { job } }), empty: '' });
  const reaches = (...phases) =>
    until(async () => phases.includes((await api.json('GET', '/apps/large')).revisions[0].builds[0].phase), {
      everyMs: 50,
      limitMs: 240_000,
    });
  await skep(['apply', '--detach'], cwd);
  const before = [server, cell].map(({ pid }) => peakRssMib(pid));
  await reaches('storing');
  let ms;
  const stall = await longestStallMs(api, async () => (ms = await timed(() => reaches('done'))));
  report('storing 1 GB', ms, 'ms');
  report('longest stall of the API', stall, 'ms');
  report("growth of the server's peak memory", peakRssMib(server.pid) - before[0], 'MiB');
  report("growth of the cell's", peakRssMib(cell.pid) - before[1], 'MiB');
}

let cell;
try {
  await registry.push('base', 'latest', imageOf([layerOf(makeRoot(join(box.folder, 'root')))], { Env: ['PATH=/bin'] }));
  const server = await box.server();
  box.env.SKEP_SERVER = server.url;
  cell = await box.cell(server, 'a', '--busybox', BUSYBOX, '--buildah', BUILDAH);
  // First, since the peak of memory never falls.
  if (PARTS.includes('store')) await store(server, cell);
  if (PARTS.includes('installed')) {
    // The archive stands for the registry from which a package manager would install.
    await redeploy(apiOf(server), 'installed', 'COPY packages.tgz /\nRUN tar -xzf /packages.tgz', (cwd) => {
      const folder = join(box.folder, 'packages');
      mkdirSync(folder);
      writeDependencies(folder);
      execFileSync('tar', ['-czf', join(cwd, 'packages.tgz'), '-C', folder, 'node_modules']);
    });
  }
  if (PARTS.includes('uploaded'))
    await redeploy(apiOf(server), 'uploaded', 'COPY node_modules node_modules', writeDependencies);
} finally {
  await cell?.stop();
  registry.stop();
  await box.close();
}
