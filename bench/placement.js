// 1,000 simulated cells on the real link protocol. They run nothing, and report each instance as running at once.
// INSTANCES sets how many are placed.
import { once } from 'node:events';
import http from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocket } from 'ws';
import { apiOf } from './support/api.js';
import { peakRssMib, report, timed, until } from './support/measure.js';
import { onStore } from './support/servers.js';

const CELLS = 1000;
const INSTANCES = Number(process.env.INSTANCES ?? 250_000);
const INSTANCES_PER_LRP = 250;

const sockets = [];
let ordered = 0;

async function linkCell(url, number) {
  const socket = new WebSocket(`${url}/api/v1/link/cell`, { perMessageDeflate: false });
  await once(socket, 'open');
  sockets.push(socket);
  const id = `cell-${number}`;
  const capacity = { memoryMb: 1_000_000, diskMb: 1_000_000, containers: Math.ceil(INSTANCES / CELLS) + 10 };
  const cell = {
    id,
    folderId: id,
    zone: `zone-${number % 3}`,
    address: '127.0.0.1',
    capacity,
    stacks: [{ name: 'host', host: true }],
  };
  const network = {
    address: '127.0.0.1',
    instanceAddress: '127.0.0.1',
    ports: [{ containerPort: 8080, hostPort: 61_000 }],
  };
  socket.send(
    JSON.stringify([
      { kind: 'hello', version: 1, cell: { ...cell, schemes: [], tags: [], labels: {} }, containers: [] },
    ]),
  );
  socket
    .on('error', () => {})
    .on('message', (data) => {
      const orders = JSON.parse(data).filter(({ kind }) => kind === 'run');
      ordered += orders.length;
      const reports = orders.map(({ id, subject }) => ({
        kind: 'report',
        report: { id, subject, state: 'running', network, routable: true },
      }));
      if (reports.length > 0) socket.send(JSON.stringify(reports));
    });
}

/** The longest that a health check waits while `work` goes on. It touches no store, so that is the event loop's delay. */
async function longestStallMs(api, work) {
  let [longest, done] = [0, false];
  const probing = (async () => {
    for (; !done; await sleep(2)) longest = Math.max(longest, await timed(() => api.send('GET', '/healthz')));
  })();
  await work().finally(() => (done = true));
  await probing;
  return longest;
}

const discard = (url, path) =>
  new Promise((resolve) =>
    http.request(url, { method: 'POST', path }, (response) => response.resume().on('end', resolve)).end(),
  );

await onStore('SQLite', async (box) => {
  const server = await box.server();
  const api = apiOf(server);
  const heartbeats = setInterval(() => sockets.forEach((socket) => socket.send('[]')), 1000);
  try {
    for (let number = 0; number < CELLS; number++) await linkCell(server.url, number);
    const placingMs = await timed(async () => {
      for (let desired = 0; desired < INSTANCES; desired += INSTANCES_PER_LRP) {
        const process_guid = `lrp-${desired}`;
        const work = {
          root_fs: 'preloaded:host',
          memory_mb: 256,
          ports: [8080],
          action: { run_action: { path: '/bin/app', user: 'app' } },
        };
        const metric_tags = { source_id: { static: process_guid } };
        await api.bbs('/v1/desired_lrp/desire.r2', {
          desired_lrp: { process_guid, domain: 'bench', instances: INSTANCES_PER_LRP, metric_tags, ...work },
        });
      }
      await until(() => ordered >= INSTANCES, { limitMs: 600_000 });
    });
    report(`placements of ${INSTANCES}, committed`, ordered / (placingMs / 1000), '/s');
    await sleep(2000);
    let listMs;
    const list = async () => (listMs = await timed(() => discard(server.url, '/v1/actual_lrps/list')));
    report('longest stall during a list', await longestStallMs(api, list), 'ms');
    report('that list', listMs, 'ms');
    report(
      'longest stall during convergence',
      await longestStallMs(api, () => api.send('POST', '/v1/lrps/converge')),
      'ms',
    );
    report('peak memory (RSS)', peakRssMib(server.pid), 'MiB');
  } finally {
    clearInterval(heartbeats);
    for (const socket of sockets) socket.terminate();
  }
});
