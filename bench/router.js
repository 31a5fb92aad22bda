// `skep router` beside one nginx worker under wrk, and over TLS beside Caddy on one core under h2load. All stand in front
// of the same back end, another nginx.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { BbsClient } from '../dist/lib/client.js';
import { routesFrom, run } from '../dist/lib/model.js';
import { sandbox } from '../test/support/cluster.js';
import { findOnPath } from '../test/support/peers.js';

const [SECONDS, ROUNDS, CONNECTIONS] = [3, 3, 64];
/** With a duration in its place, h2load never ends a client that is still in its handshake then. */
const TLS_REQUESTS = 15_000;
const [wrk, nginx, h2load, caddy] = ['wrk', 'nginx', 'h2load', 'caddy'].map(findOnPath);
if (!wrk || !nginx || !h2load || !caddy) {
  console.error('This benchmark needs four programs: apt-get install wrk nginx-light nghttp2-client caddy');
  process.exit(1);
}

const box = sandbox(null);
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

async function freePort() {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** It works in the sandbox's folder, and so is stopped with the sandbox. */
async function startNginx(name, location, upstream = '') {
  const port = await freePort();
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path tmp;`);
  writeFileSync(
    join(box.folder, `${name}.conf`),
    `daemon off; master_process off; pid ${name}.pid; error_log stderr; events { worker_connections 4096; }
     http { access_log off; keepalive_requests 100000000; ${temporary.join(' ')} ${upstream}
            server { listen 127.0.0.1:${port}; location / { ${location} } } }`,
  );
  const { pid } = spawn(nginx, ['-p', box.folder, '-e', 'stderr', '-c', `${name}.conf`], {
    cwd: box.folder,
    stdio: 'inherit',
  });
  return untilListening(name, port, pid);
}

/** Its admin port and its own certificates are off, so it asks no CA. */
async function startCaddy(backendPort, pem) {
  const port = await freePort();
  writeFileSync(join(box.folder, 'bench.pem'), pem);
  const proxy = {
    handler: 'reverse_proxy',
    upstreams: [{ dial: `127.0.0.1:${backendPort}` }],
    transport: { protocol: 'http', keep_alive: { max_idle_conns_per_host: 128 } },
  };
  const server = {
    listen: [`127.0.0.1:${port}`],
    protocols: ['h1', 'h2'],
    automatic_https: { disable: true },
    tls_connection_policies: [{}],
    routes: [{ handle: [proxy] }],
  };
  const tls = { certificates: { load_files: [{ certificate: 'bench.pem', key: 'bench.pem' }] } };
  writeFileSync(
    join(box.folder, 'caddy.json'),
    JSON.stringify({ admin: { disabled: true }, apps: { tls, http: { servers: { server } } } }),
  );
  const { pid } = spawn(caddy, ['run', '--config', 'caddy.json'], {
    cwd: box.folder,
    env: { HOME: box.folder, GOMAXPROCS: '1' },
    stdio: 'ignore',
  });
  return untilListening('caddy', port, pid);
}

async function untilListening(name, port, pid) {
  for (let tries = 0; tries < 200; tries++) {
    const socket = net.connect(port, '127.0.0.1');
    if (
      await once(socket, 'connect').then(
        () => socket.destroy(),
        () => false,
      )
    )
      return { port, pid };
    await sleep(50);
  }
  throw new Error(`${name} did not start`);
}

async function startRouter(hostPort, pem) {
  const server = await box.server('--no-placement', '--no-convergence');
  await box.skep(['secret', 'set', 'bench/cert', '--server', server.url], { input: pem });
  const route = { kind: 'http', host: 'bench.test', tls: { app: 'bench', name: 'cert' }, containerPort: 8080 };
  const client = new BbsClient({ urls: [server.url] });
  const key = { processGuid: 'web', domain: 'bench' };
  await client.desireLrp({
    ...key,
    rootFs: 'preloaded:host',
    instances: 1,
    action: run({ path: 'true', user: 'bench' }),
    metricTags: { source_id: { static: 'bench' } },
    routes: routesFrom({ 'skep-router': [route] }),
  });
  await client.call('/v1/actual_lrps/start.r1', {
    actualLrpKey: { ...key, index: 0 },
    actualLrpInstanceKey: { instanceGuid: 'web-0', cellId: 'bench' },
    actualLrpNetInfo: { address: '127.0.0.1', ports: [{ containerPort: 8080, hostPort }] },
  });
  const router = await box.daemon([
    'router',
    '--insecure',
    '--server',
    server.url,
    '--listen',
    '127.0.0.1:0',
    '--tls-listen',
    '127.0.0.1:0',
  ]);
  return { port: new URL(router.url).port, tlsPort: new URL(router.routerUrl).port, pid: router.pid };
}

function cpuMicroseconds(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11);
  return (Number(user) + Number(system)) * 10_000;
}

async function load({ port, pid }, connections, ...more) {
  const cpuBefore = cpuMicroseconds(pid);
  const flags = [
    '-t1',
    `-c${connections}`,
    `-d${SECONDS}s`,
    '--timeout',
    '30s',
    '--latency',
    '-H',
    'Host: bench.test',
    ...more,
  ];
  const { stdout } = await promisify(execFile)(wrk, [...flags, `http://127.0.0.1:${port}/`]);
  if (/Non-2xx|Socket errors/.test(stdout)) throw new Error(`requests failed:\n${stdout}`);
  const [, time, unit] = /50%\s+([\d.]+)(\w+)/.exec(stdout);
  return {
    rate: Number(/Requests\/sec:\s+([\d.]+)/.exec(stdout)[1]),
    cpuUs: (cpuMicroseconds(pid) - cpuBefore) / /(\d+) requests in/.exec(stdout)[1],
    medianMs: time * { us: 0.001, ms: 1, s: 1000 }[unit],
  };
}

async function loadOverTls({ port, tlsPort = port, pid }, ...flags) {
  const cpuBefore = cpuMicroseconds(pid);
  const to = [`--connect-to=127.0.0.1:${tlsPort}`, 'https://bench.test/'];
  const { stdout } = await promisify(execFile)(h2load, [`-n${TLS_REQUESTS}`, ...flags, ...to]);
  if (!/ 0 failed, 0 errored/.test(stdout)) throw new Error(`requests failed:\n${stdout}`);
  return {
    rate: Number(/([\d.]+) req\/s/.exec(stdout)[1]),
    cpuUs: (cpuMicroseconds(pid) - cpuBefore) / /(\d+) succeeded/.exec(stdout)[1],
  };
}

function compare(what, ours, name, theirs) {
  const share = ((100 * ours.rate) / theirs.rate).toFixed(0);
  console.log(`${what}: ${ours.rate.toFixed(0)} requests/s, ${share}% of ${name}'s ${theirs.rate.toFixed(0)}`);
  console.log(`${what}: ${ours.cpuUs.toFixed(0)} µs of CPU a request; ${name} takes ${theirs.cpuUs.toFixed(0)} µs`);
}

/** The contenders take turns, so that a busy moment of the machine is not one's alone. */
async function inTurns(contenders, measure, ...how) {
  const runs = contenders.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, contender] of contenders.entries()) runs[at].push(await measure(contender, ...how));
  }
  const medians = (own) => Object.keys(own[0]).map((figure) => [figure, median(own.map((each) => each[figure]))]);
  return runs.map((own) => Object.fromEntries(medians(own)));
}

try {
  const backend = await startNginx('backend', `return 200 "${'x'.repeat(100)}";`);
  const peer = await startNginx(
    'proxy',
    `proxy_pass http://backend; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_set_header Host $host;
     proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for; proxy_set_header X-Forwarded-Proto $scheme;`,
    `upstream backend { server 127.0.0.1:${backend.port}; keepalive 128; keepalive_requests 100000000; }`,
  );
  const selfSigned = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=bench.test';
  const { stdout: pem } = await promisify(execFile)('openssl', [
    ...selfSigned.split(' '),
    '-addext',
    'subjectAltName=DNS:bench.test',
  ]);
  const router = await startRouter(backend.port, pem);
  const post = join(box.folder, 'post.lua');
  writeFileSync(post, 'wrk.method = "POST"\nwrk.body = string.rep("x", 100)\n');
  for (let round = 0; round < ROUNDS; round++) await load(router, CONNECTIONS);

  for (const [method, ...more] of [['GET'], ['POST', '-s', post]]) {
    const [ours, theirs] = await inTurns([router, peer], load, CONNECTIONS, ...more);
    const [direct, ...through] = await inTurns([backend, router, peer], load, 1, ...more);
    const [added, addedByPeer] = through.map(({ medianMs }) => (medianMs - direct.medianMs).toFixed(3));
    compare(method, ours, 'nginx', theirs);
    console.log(`${method}: ${added} ms added at the median on one connection; nginx adds ${addedByPeer} ms`);
  }

  const tlsPeer = await startCaddy(backend.port, pem);
  for (const [protocol, ...flags] of [
    ['HTTP/1.1', '--h1', `-c${CONNECTIONS}`],
    ['HTTP/2', '-c8', `-m${CONNECTIONS / 8}`],
  ]) {
    await loadOverTls(router, ...flags);
    const [ours, theirs] = await inTurns([router, tlsPeer], loadOverTls, ...flags);
    compare(`${protocol} over TLS`, ours, 'Caddy', theirs);
  }
} finally {
  await box.close();
}
