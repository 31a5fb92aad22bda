// As bench/bbs.js, on SQLite, at the 250,000 instances that Diego publishes as its scale.
import { peakRssMib, report, timed } from './support/measure.js';
import { loadedServer, onStore } from './support/servers.js';

await onStore('SQLite', async (box, flags) => {
  const { server, figures } = await loadedServer(box, flags, 250_000);
  report('desire LRPs', figures.desire_lrp.per_second, '/s', 'Diego 338');
  report('claim and start', figures.claim_and_start.per_second, '/s', 'Diego 714');
  report('task life cycles', figures.task_cycle.per_second, '/s', 'Diego 342');
  report('list all instances', figures.list_actual_lrps.p50_ms, 'ms', 'Diego 3561');
  report('peak memory (RSS)', peakRssMib(server.pid), 'MiB', 'Diego 713');
  await server.stop('SIGKILL');
  report('kill -9 to serving again', (await timed(() => server.restart())) / 1000, 's');
});
