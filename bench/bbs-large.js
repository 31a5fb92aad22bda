// As bench/bbs.js, once and on SQLite, at the 250,000 instances that Diego publishes as its scale.
import { DIEGO_BIN, diegoFigures } from './support/diego.js';
import { reportFigures } from './support/load.js';
import { peakRssMib, report, timed } from './support/measure.js';
import { loadedServer, onStore } from './support/servers.js';

const INSTANCES = 250_000;

const diego = DIEGO_BIN && (await diegoFigures(INSTANCES));
await onStore('SQLite', async (box, flags) => {
  const { server, figures } = await loadedServer(box, flags, INSTANCES);
  reportFigures('SQLite', [figures], diego ? [diego] : []);
  const beside = diego && `Diego ${diego.peak_rss_mib.toFixed(0)}, without PostgreSQL`;
  report('peak memory (RSS)', peakRssMib(server.pid), 'MiB', beside);
  await server.stop('SIGKILL');
  report('kill -9 to serving again', (await timed(() => server.restart())) / 1000, 's');
});
