// The BBS API under mutual TLS, with 10,000 instances and 64 connections. With DIEGO_BIN, Diego's own BBS takes its
// turn in each round, so that both meet the same machine. RUNS sets the number of rounds.
import { programs as postgresPrograms } from '../test/support/postgres.js';
import { DIEGO_BIN, diegoFigures } from './support/diego.js';
import { reportFigures } from './support/load.js';
import { loadedServer, onStore } from './support/servers.js';

const RUNS = Number(process.env.RUNS ?? 5);
const INSTANCES = 10_000;

if (!postgresPrograms) console.log("For the figures on PostgreSQL, and Diego's, install Debian's postgresql.");
else if (!DIEGO_BIN) console.log("For Diego's figures, set DIEGO_BIN to the folder of its bbs and locket.");

const runs = { SQLite: [], ...(postgresPrograms && { PostgreSQL: [] }) };
const diegoRuns = [];
for (let round = 0; round < RUNS; round++) {
  for (const store of Object.keys(runs))
    runs[store].push((await onStore(store, (box, flags) => loadedServer(box, flags, INSTANCES))).figures);
  if (postgresPrograms && DIEGO_BIN) diegoRuns.push(await diegoFigures(INSTANCES));
}
for (const store of Object.keys(runs)) reportFigures(store, runs[store], diegoRuns);
