// Machines in namespaces, on one switch, with cells that run containers.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { BUSYBOX, makeRoot } from '../containers/images.js';
import { sandbox } from '../support/cluster.js';
import { host } from '../support/hosts.js';
import { findOnPath, needPeer } from '../support/peers.js';

export const SERVER = '192.0.2.100';

/** Answers `NAME VERSION ADDRESS` over HTTP on 80 and 81 and over UDP on 53. It dies at once on SIGTERM. */
export const PROGRAM = `const http = require('http');
const own = Object.values(require('os').networkInterfaces()).flat().find(({ internal }) => !internal)?.address;
const who = [process.env.NAME, process.env.VERSION, own].join(' ');
const answer = (request, response) => {
  const { searchParams } = new URL(request.url, 'http://x');
  let bytes = 0;
  request.on('data', (data) => (bytes += data.length)).on('end', () => setTimeout(() => {
    if (searchParams.has('bytes')) response.write(Buffer.alloc(Number(searchParams.get('bytes')), ' '));
    response.end(bytes > 0 ? String(bytes) : who + ' PLAINLY\\n');
  }, Number(searchParams.get('ms'))));
};
http.createServer(answer).listen(process.env.PORT);
if (process.env.PORT === '80') {
  http.createServer(answer).listen(81);
  const udp = require('dgram').createSocket('udp4').on('message', (_, to) => udp.send(who, to.port, to.address));
  udp.bind(53);
}`;

/** Busybox, and this Node with its libraries, so that names are looked up by glibc. */
export function nodeRoot(folder) {
  makeRoot(folder);
  const libraries = execFileSync('ldd', [process.execPath], { encoding: 'utf8' }).match(/\/\S+/g);
  // Some builds look for their libraries beside the program, so those move with it.
  const moved = libraries.map((path) => [path, path.replace(`${dirname(process.execPath)}/`, '/bin/')]);
  for (const [from, to] of [[process.execPath, '/bin/node'], ...moved]) {
    mkdirSync(dirname(join(folder, to)), { recursive: true });
    execFileSync('cp', ['-L', from, join(folder, to)]);
  }
  writeFileSync(join(folder, 'answer.js'), PROGRAM);
  return folder;
}

export function service(NAME, { VERSION = 'v1', on, ...fields } = {}) {
  const placement = on && { labels: { machine: on } };
  const usual = { stack: 'node', command: ['node', '/answer.js'], port: 80, rollout: { watch: '0s' } };
  return { ...usual, env: { NAME, VERSION }, placement, ...fields };
}

export const client = (on, fields) => ({
  stack: 'node',
  command: ['sleep', '3000'],
  placement: { labels: { machine: on } },
  ...fields,
});

export async function lan(context, root) {
  needPeer(context, ['wg', 'wireguard-go', 'conntrack', 'tcpdump'].every(findOnPath), 'run .ci/peers/network.sh');
  const box = sandbox();
  const hub = await host(box, 'hub');
  hub.sh(`ip link add lan type bridge; ip address add ${SERVER}/24 dev lan; ip link set lan up`);
  const server = await hub.daemon(['server', '--listen', '0.0.0.0:8889', '--lost-after', '6s']);
  const joining = async (role) =>
    (await hub.skep(['token', 'create', '--role', role])).stdout.trim().split(' ').slice(1);
  const skep = hub.skep;
  const json = async (...args) => JSON.parse((await skep([...args, '--json'])).stdout);

  async function machine(name, number, { mtu = 1500 } = {}) {
    const [address, plug] = [`192.0.2.${number}`, `plug${number}`];
    const made = await host(box, `${name}-${number}`);
    hub.sh(`ip link add ${plug} mtu ${mtu} type veth peer name eth0 mtu ${mtu} netns ${made.pid}`);
    hub.sh(`ip link set ${plug} master lan up`);
    made.sh(`mount -t tmpfs run /run; ip address add ${address}/24 dev eth0; ip link set eth0 up`);
    const dataDir = join(box.folder, `${name}-${number}-cell`);
    const own = ['--id', name, '--label', `machine=${name}`, '--data-dir', dataDir, '--busybox', BUSYBOX];
    const stacks = ['--stack', `node=${root}`, '--stack', 'host=host'];
    return Object.assign(made, {
      address,
      dataDir,
      startCell: async (flags = [], options) =>
        (made.cell = await made.daemon([...(await joining('cell')), ...own, ...stacks, ...flags], options)),
      startRouter: async () =>
        (made.router = await made.daemon([...(await joining('router')), '--listen', '0.0.0.0:8080'])),
      plug: (isIn) => hub.sh(`ip link set ${plug} ${isIn ? 'master lan' : 'nomaster'}`),
    });
  }

  async function cells(...names) {
    const machines = await Promise.all(names.map((name, at) => machine(name, at + 1)));
    await Promise.all(machines.map((one) => one.startCell()));
    return machines;
  }

  async function apply(app, services, more) {
    writeFileSync(join(box.folder, `${app}.yaml`), JSON.stringify({ app, services, ...more }));
    const { code, stdout, stderr } = await skep(['apply', `${app}.yaml`]);
    expect(code, stdout + stderr).toBe(0);
  }

  /** Runs a script in an instance, and gives what it printed. */
  async function inside(name, script) {
    const { stdout, stderr } = await skep(['exec', name, '--', 'sh', '-c', script]);
    return (stdout + stderr).trim();
  }

  /** All that crosses the switch from now on. */
  async function capture() {
    const args = ['--target', String(hub.pid), '--net', 'tcpdump', '-i', 'any', '-l', '-n', '-A', '--immediate-mode'];
    const child = spawn('nsenter', [...args, '-Z', 'root', 'not tcp port 8889']);
    onTestFinished(() => child.kill('SIGKILL'));
    const seen = { text: '' };
    child.stdout.on('data', (data) => (seen.text += data));
    for (let said = ''; !said.includes('listening on');) said += await once(child.stderr, 'data');
    return seen;
  }

  const problems = () => json('problems');
  return { box, hub, server, skep, json, machine, cells, apply, inside, capture, problems };
}

/** Shell that prints the answer, or why there is none. */
export const get = (url) => `timeout 5 wget -qO- '${url}' 2>&1`;

export const inNode = (script) => `node -e '${script}'`;
