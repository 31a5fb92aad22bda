// 1,000 simulated cells on the real link protocol. They run nothing, and report each instance as running at once.
// INSTANCES sets how many are placed, and CALLERS how many LRPs are desired at a time.
import http from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { apiOf } from './support/api.js';
import { SimulatedCells } from './support/cells.js';
import { longestStallMs, peakRssMib, report, timed, until } from './support/measure.js';
import { onStore } from './support/servers.js';

const CELLS = 1000;
const INSTANCES = Number(process.env.INSTANCES ?? 250_000);
const CALLERS = Number(process.env.CALLERS ?? 1);
const INSTANCES_PER_LRP = 250;

const discard = (url, path) =>
  new Promise((resolve) =>
    http.request(url, { method: 'POST', path }, (response) => response.resume().on('end', resolve)).end(),
  );

await onStore('SQLite', async (box) => {
  const server = await box.server();
  const api = apiOf(server);
  const cells = new SimulatedCells();
  try {
    for (let number = 0; number < CELLS; number++) await cells.link(server.url, Math.ceil(INSTANCES / CELLS) + 10);
    let desired = 0;
    const desire = async () => {
      while (desired < INSTANCES) {
        const process_guid = `lrp-${desired}`;
        desired += INSTANCES_PER_LRP;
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
    };
    const placingMs = await timed(async () => {
      await Promise.all(Array.from({ length: CALLERS }, desire));
      await until(() => cells.ordered >= INSTANCES, { limitMs: 600_000 });
    });
    report(`placements of ${INSTANCES}, committed`, cells.ordered / (placingMs / 1000), '/s');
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
    cells.close();
  }
});
