import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { systemClock } from '../../src/platform/clock.js';
import { defaultLimits } from '../../src/router/limits.js';
import { Proxy } from '../../src/router/proxy.js';
import { RouterStats } from '../../src/router/stats.js';
import { Instances } from '../../src/router/table/instances.js';
import { RoutingTable } from '../../src/router/table/table.js';

export const quiet = { debug() {}, info() {}, warn() {}, error() {}, child: () => quiet };

/** Listens on loopback until the test ends. Gives the port. */
export async function serve(server, port = 0) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return server.address().port;
}

export const httpBackend = (handle) => serve(http.createServer(handle));
export const rawBackend = (handle) => serve(net.createServer({ allowHalfOpen: true }, handle));
export const answering = (text) => httpBackend((_request, response) => response.end(text));

/** Below the range that the system hands out, so that nothing else takes it meanwhile. */
export async function freePort() {
  for (;;) {
    const port = 10_000 + Math.floor(Math.random() * 10_000);
    const server = net.createServer().listen(port, '127.0.0.1');
    const listening = await once(server, 'listening').catch(() => false);
    if (listening) return new Promise((resolve) => server.close(() => resolve(port)));
  }
}

export async function textOf(stream) {
  return Buffer.concat(await stream.toArray()).toString('latin1');
}

export function request(port, { host = 'app.test', headers, body, client = http, ...options } = {}) {
  return new Promise((resolve, reject) => {
    const sent = client.request({ agent: false, ...options, host: '127.0.0.1', port, headers: { host, ...headers } });
    sent.on('response', (response) => {
      const { statusCode: status, headers } = response;
      textOf(response).then((text) => resolve({ status, headers, text, trailers: response.trailers }), reject);
    });
    sent.on('error', reject).end(body);
  });
}

/** A connection whose input gathers in `text`. */
export function connection(port, first, host = '127.0.0.1') {
  const socket = net.connect(port, host).on('error', () => {});
  onTestFinished(() => socket.destroy());
  const peer = { socket, text: '', closed: new Promise((resolve) => socket.on('close', () => resolve(peer.text))) };
  socket.on('data', (data) => (peer.text += data.toString('latin1')));
  if (first) socket.write(first, 'latin1');
  return peer;
}

export const httpRoute = (host, more) => ({ kind: 'http', host, containerPort: 8080, ...more });

/** A proxy in this process, on a table that the test writes. */
export async function proxyRig(limits, more) {
  const idle = [];
  const instances = new Instances((id) => idle.push(id));
  const table = new RoutingTable(instances);
  const stats = new RouterStats();
  const options = { table: () => table, stats, clock: systemClock, logger: quiet, ...more };
  const proxy = new Proxy({ ...options, limits: { ...defaultLimits(), shutdownMs: 0, ...limits } });
  onTestFinished(() => proxy.stop());
  const entrance = (where) =>
    serve(net.createServer({ allowHalfOpen: true, pauseOnConnect: true }, (socket) => proxy.accept(socket, where)));

  function route(guid, routes, ...ports) {
    const slots = ports.map((port, index) => ({
      guid,
      index,
      endpoints: port ? [{ id: `${guid}-${index}`, host: '127.0.0.1', ports: [[8080, port]] }] : [],
    }));
    table.apply({ processes: [{ guid, routes }], slots, certificates: [] });
  }

  const app = (...ports) => route('app', [httpRoute('app.test')], ...ports);
  return { port: await entrance('http'), entrance, route, app, table, instances, idle, stats, proxy };
}

/** A self-signed certificate and its key, as one PEM text. */
export function certificateFor(host) {
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', '-'];
  const names = ['-subj', '/CN=test', '-addext', `subjectAltName=DNS:${host}`];
  return execFileSync('openssl', ['req', '-x509', ...key, ...names], { encoding: 'utf8', stdio: 'pipe' });
}

/** A TLS entrance to the rig, with a certificate for app.test, which these instances serve. */
export async function secureApp({ entrance, route, table }, more, ...ports) {
  const pem = certificateFor('app.test');
  route('app', [httpRoute('app.test', { tls: { app: 'app', name: 'cert' }, ...more })], ...ports);
  table.apply({ processes: [], slots: [], certificates: [{ key: 'app/cert', pem }] });
  return { port: await entrance('tls'), pem };
}

export const portOf = ({ url }) => Number(new URL(url).port);

/** `skep router` in a sandbox, for a server with `--insecure`. */
export function startRouter(box, server, ...flags) {
  const own = ['--listen', '127.0.0.1:0', '--data-dir', join(box.folder, 'router')];
  return box.daemon(['router', '--insecure', '--server', server.url, ...own, ...flags]);
}

/** Keep-alive clients that send GETs and POSTs in turn, each POST with a body of its own, and never retry. */
export function steadyTraffic(port, { host = 'app.test', clients = 6 } = {}) {
  const agent = new http.Agent({ keepAlive: true });
  const [failures, posts] = [[], []];
  let [sent, stopped] = [0, false];

  async function client() {
    for (let isPost = false; !stopped; isPost = !isPost) {
      const body = isPost ? `post-${sent}` : undefined;
      sent++;
      try {
        const { status, text } = await request(port, { host, agent, method: isPost ? 'POST' : 'GET', body });
        if (status !== 200) failures.push(text);
        else if (isPost) posts.push(body);
      } catch (error) {
        failures.push(error.message);
      }
    }
  }

  const done = Promise.all(Array.from({ length: clients }, client));
  async function stop() {
    stopped = true;
    await done;
    agent.destroy();
    return { sent, failures, posts };
  }
  onTestFinished(stop);
  return {
    stop,
    /** Resolves when another fifty requests have been sent. */
    async goesOn() {
      const before = sent;
      await expect.poll(() => sent).toBeGreaterThan(before + 50);
    },
  };
}
