// A call by name beside one straight to the instance, and between machines beside bare WireGuard. It needs root, wrk,
// nginx and .ci/peers/{containers,network}.sh. Both programs run in the network namespaces of idle containers.
import { execFile, spawn } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { BUSYBOX, makeRoot } from '../test/containers/images.js';
import { sandbox } from '../test/support/cluster.js';
import { cable, host } from '../test/support/hosts.js';
import { findOnPath } from '../test/support/peers.js';
import { median, report, until } from './support/measure.js';

const ROUNDS = 7;
const [wrk, nginx] = ['wrk', 'nginx'].map(findOnPath);
if (!wrk || !nginx) {
  console.error('This benchmark needs wrk and nginx: apt-get install wrk nginx-light');
  process.exit(2);
}
process.env.PATH += ':/usr/sbin:/sbin';

const box = sandbox(null);
const root = makeRoot(join(box.folder, 'root'));
const bareEnds = [];
const within = (pid, ...command) => ['--target', String(pid), '--net', ...command];

function serveIn(pid) {
  const file = join(box.folder, `nginx-${pid}.conf`);
  const server = 'server { listen 80; keepalive_requests 1000000; return 200 ok; }';
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path ${box.folder};`,
  );
  const http = `http { access_log off; ${folders.join(' ')} ${server} }`;
  writeFileSync(file, `daemon off; master_process off; user root; pid ${file}.pid; events {} ${http}`);
  spawn('nsenter', within(pid, nginx, '-c', file, '-e', 'stderr'), { cwd: box.folder, stdio: 'ignore' });
}

async function rate([pid, address], flags) {
  const { stdout } = await promisify(execFile)(
    'nsenter',
    within(pid, wrk, '-t1', '-c32', '-d2s', ...flags, `http://${address}/`),
  );
  return Number(/Requests\/sec:\s+([\d.]+)/.exec(stdout)[1]);
}

const KEPT = ['kept connections', []];
const NEW = ['new connections', ['-H', 'Connection: close']];

async function compare(label, named, [name, other], kinds) {
  for (const target of [named, other]) await until(() => rate(target, []).catch(() => false), { everyMs: 200 });
  for (const [kind, flags] of kinds) {
    const pairs = [];
    for (let round = 0; round < ROUNDS; round++) pairs.push([await rate(named, flags), await rate(other, flags)]);
    const share = median(pairs.map(([a, b]) => a / b));
    report(`${label}, ${kind}`, median(pairs.map(([a]) => a)), '/s', `${(100 * share).toFixed(0)}% of ${name}`);
  }
}

/** Two more machines, with nothing but WireGuard between them. */
async function barePair() {
  const ends = await Promise.all(['x', 'y'].map((name) => host(box, name)));
  cable('lan', [ends[0], '192.0.2.1'], [ends[1], '192.0.2.2']);
  const keys = ends.map((end, at) => end.sh(`umask 077; wg genkey | tee key${at} | wg pubkey`).trim());
  for (const [at, end] of ends.entries()) {
    end.sh(`mount -t tmpfs run /run; ip link add wg type wireguard 2>/dev/null || wireguard-go wg >/dev/null 2>&1
      wg set wg private-key key${at} listen-port 1 peer ${keys[1 - at]} allowed-ips 10.9.0.0/24 endpoint 192.0.2.${2 - at}:1
      ip address add 10.9.0.${at + 1}/24 dev wg; ip link set wg up`);
    bareEnds.push(end);
  }
  serveIn(ends[1].pid);
  return [ends[0].pid, '10.9.0.2'];
}

const machines = await Promise.all(['a', 'b'].map((name) => host(box, name)));
const [a, b] = machines;
const cells = [];
try {
  cable('lan', [a, '192.0.2.1'], [b, '192.0.2.2']);
  await a.daemon(['server', '--listen', '0.0.0.0:8889']);
  const joining = (await a.skep(['token', 'create', '--role', 'cell'])).stdout.trim().split(' ').slice(1);
  for (const [at, machine] of machines.entries()) {
    machine.sh('mount -t tmpfs run /run');
    const flags = ['--data-dir', join(box.folder, `cell-${at}`), '--busybox', BUSYBOX];
    const daemon = await machine.daemon([
      ...joining,
      ...flags,
      '--id',
      `m${at}`,
      '--label',
      `at=${at}`,
      '--stack',
      `box=${root}`,
    ]);
    cells.push({ ...daemon, end: () => machine.skep(['cell', '--stop-workloads', ...flags]) });
  }
  const idle = (name, at) => ({
    stack: 'box',
    command: `echo ${name} >/tmp/name; exec sleep 3000`,
    placement: { labels: { at } },
  });
  const services = { caller: idle('caller', '0'), near: idle('near', '0'), far: idle('far', '1') };
  writeFileSync(join(box.folder, 'skep.yaml'), JSON.stringify({ app: 'bench', services }));
  await a.skep(['apply']);
  await until(() => a.sh('ip route').includes('/24 dev skepw'), { everyMs: 200 });

  const pids = {};
  for (const folder of cells.map(({ dataDir }) => join(dataDir, 'sandboxes'))) {
    for (const pid of readdirSync(folder).map((key) => readFileSync(join(folder, key, 'init.pid'), 'utf8')))
      pids[readFileSync(`/proc/${pid}/root/tmp/name`, 'utf8').trim()] = pid;
  }
  const addressIn = (pid, name) =>
    new RegExp(`^(\\S+) ${name}`, 'm').exec(readFileSync(`/proc/${pid}/root/etc/hosts`, 'utf8'))[1];
  for (const name of ['near', 'far']) serveIn(pids[name]);
  const bare = await barePair();
  const byName = (name) => [pids.caller, addressIn(pids.caller, `${name} `)];
  // With new connections, the straight calls that follow those by name to the same instance stall, and are no measure.
  await compare('one machine', byName('near'), ['straight', [pids.caller, addressIn(pids.near, 'skep')]], [KEPT]);
  await compare('two machines', byName('far'), ['bare WireGuard', bare], [KEPT, NEW]);
} finally {
  for (const cell of cells) await cell.stop().then(cell.end);
  // wireguard-go leaves the sandbox's folder, and ends with its interface.
  for (const end of bareEnds) end.sh('ip link delete wg');
  await box.close();
}
