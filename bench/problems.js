// What the list of problems costs in a large cluster with many apps and runs, before and after a third of its cells go.
// Every figure is the server's CPU time.
import { randomUUID } from 'node:crypto';
import { apiOf } from './support/api.js';
import { SimulatedCells } from './support/cells.js';
import { cpuMs, longestStallMs, report, timed, until } from './support/measure.js';
import { onStore } from './support/servers.js';

const CELLS = 1000;
const APPS = 1000;
const INSTANCES_PER_APP = 20;
const RUNS = 10_000;
const CALLS = 20;
const AT_ONCE = 50;
const PATIENCE = { everyMs: 500, limitMs: 600_000 };

async function each(count, work) {
  for (let first = 0; first < count; first += AT_ONCE)
    await Promise.all(Array.from({ length: AT_ONCE }, (_, offset) => work(first + offset)));
}

async function reportViews(api, when, nowMs) {
  const views = { "one app's status": '/api/v1/apps/app-0', 'the problems': '/api/v1/problems', metrics: '/metrics' };
  for (const [label, path] of Object.entries(views)) {
    const calls = async () => {
      for (let call = 0; call < CALLS; call++) await api.send('GET', path);
    };
    report(`${label}, ${when}`, (await timed(calls, nowMs)) / CALLS, 'ms');
  }
}

await onStore('SQLite', async (box) => {
  const server = await box.server();
  const [api, cells] = [apiOf(server), new SimulatedCells()];
  const nowMs = () => cpuMs(server.pid);
  const problems = () => api.json('GET', '/problems');
  try {
    for (let number = 0; number < CELLS; number++) await cells.link(server.url, 250);
    const web = { command: 'serve', memory: '10MB', instances: INSTANCES_PER_APP };
    const content = { services: { web }, jobs: { report: { command: 'report', schedule: '@yearly' } } };
    await each(APPS, (number) =>
      api.json('POST', '/apps', { manifest: JSON.stringify({ app: `app-${number}`, ...content }) }),
    );
    await until(() => cells.ordered >= APPS * INSTANCES_PER_APP, PATIENCE);
    // A job keeps 200 runs, so these fill the history of the first 50 apps.
    await each(RUNS, (number) =>
      api.json('PUT', `/runs/${randomUUID()}`, { app: `app-${number % 50}`, name: 'report' }),
    );
    await until(
      async () => cells.ordered >= APPS * INSTANCES_PER_APP + RUNS && (await problems()).total === 0,
      PATIENCE,
    );
    await reportViews(api, 'all well', nowMs);

    cells.cut(Math.floor(CELLS / 3));
    const listing = () => until(async () => (await problems()).total >= APPS * 0.9, PATIENCE);
    report('longest stall while a third of the cells go', await longestStallMs(api, listing, nowMs), 'ms');
    await reportViews(api, 'with every app hurt', nowMs);
    const healing = () => until(async () => (await problems()).total === 1, PATIENCE);
    report('longest stall while their work is replaced', await longestStallMs(api, healing, nowMs), 'ms');
  } finally {
    cells.close();
  }
});
