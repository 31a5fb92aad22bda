// The BBS API under mutual TLS, with 10,000 instances and 64 connections. Diego's figures were recorded with the same
// load generator; docs/performance.md says how.
import { existsSync } from 'node:fs';
import { median, report } from './support/measure.js';
import { loadedServer, onStore } from './support/servers.js';

const RUNS = 5;
const FIGURES = [
  ['desire LRPs', 'desire_lrp', 'per_second', '/s', 316],
  ['claim and start', 'claim_and_start', 'per_second', '/s', 688],
  ['claim and start, p99', 'claim_and_start', 'p99_ms', 'ms', 214],
  ['task life cycles', 'task_cycle', 'per_second', '/s', 391],
  ['list all instances', 'list_actual_lrps', 'p50_ms', 'ms', 128],
  ['write to event', 'write_to_event', 'p50_ms', 'ms', 1.7],
];

const hasPostgres = existsSync('/usr/lib/postgresql');
if (!hasPostgres) console.log("For the figures on PostgreSQL, install Debian's postgresql.");

for (const store of hasPostgres ? ['SQLite', 'PostgreSQL'] : ['SQLite']) {
  const runs = [];
  while (runs.length < RUNS) runs.push(await onStore(store, (box, flags) => loadedServer(box, flags, 10_000)));
  for (const [label, phase, name, unit, diego] of FIGURES) {
    const values = runs.map(({ figures }) => figures[phase][name]);
    const range = `${Math.min(...values)} to ${Math.max(...values)}`;
    report(`${store}: ${label}`, median(values), unit, `Diego ${diego}; ${RUNS} runs from ${range}`);
  }
}
