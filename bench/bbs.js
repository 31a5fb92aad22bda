// The BBS API under mutual TLS, with 10,000 instances and 64 connections. Diego's figures were recorded with the same
// load generator; docs/performance.md says how.
import { existsSync } from 'node:fs';
import { report } from './support/measure.js';
import { loadedServer, onStore } from './support/servers.js';

const hasPostgres = existsSync('/usr/lib/postgresql');
if (!hasPostgres) console.log("For the figures on PostgreSQL, install Debian's postgresql.");

for (const store of hasPostgres ? ['SQLite', 'PostgreSQL'] : ['SQLite']) {
  const { figures } = await onStore(store, (box, flags) => loadedServer(box, flags, 10_000));
  report(`${store}: desire LRPs`, figures.desire_lrp.per_second, '/s', 'Diego 316');
  report(`${store}: claim and start`, figures.claim_and_start.per_second, '/s', 'Diego 688');
  report(`${store}: claim and start, p99`, figures.claim_and_start.p99_ms, 'ms', 'Diego 214');
  report(`${store}: task life cycles`, figures.task_cycle.per_second, '/s', 'Diego 391');
  report(`${store}: list all instances`, figures.list_actual_lrps.p50_ms, 'ms', 'Diego 128');
  report(`${store}: write to event`, figures.write_to_event.p50_ms, 'ms', 'Diego 1.7');
}
