import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from '../../test/support/cluster.js';
import { median, report } from './measure.js';

const GENERATOR = join(ROOT, 'test/recorded/tools/lib/bbs-load.mjs');
const FIGURES = [
  ['desire LRPs', 'desire_lrp', 'per_second', '/s'],
  ['claim and start', 'claim_and_start', 'per_second', '/s'],
  ['claim and start, p99', 'claim_and_start', 'p99_ms', 'ms'],
  ['task life cycles', 'task_cycle', 'per_second', '/s'],
  ['list all instances', 'list_actual_lrps', 'p50_ms', 'ms'],
  ['list all desired LRPs', 'list_desired_lrps', 'p50_ms', 'ms'],
  ['list scheduling infos', 'list_scheduling_infos', 'p50_ms', 'ms'],
  ['write to event', 'write_to_event', 'p50_ms', 'ms'],
];

/** Aims the load generator at a BBS, and gives its figures. `pem` has the paths of `ca`, `cert` and `key`. */
export async function generateLoad(url, pem, instances) {
  const flags = Object.entries({ url, ...pem, instances, 'max-seconds': 1800 }).map(
    ([name, value]) => `--${name}=${value}`,
  );
  const { stdout } = await promisify(execFile)(process.execPath, [GENERATOR, ...flags]).catch((error) => {
    throw new Error(`the load generator failed: ${error.stdout}${error.stderr}`);
  });
  return JSON.parse(stdout);
}

const rangeOf = (values) => (values.length > 1 ? ` (${Math.min(...values)} to ${Math.max(...values)})` : '');

/** Prints the medians of skep's runs and, if Diego had any, how many times better they are than its medians. */
export function reportFigures(store, runs, diegoRuns) {
  for (const [label, phase, name, unit] of FIGURES) {
    const [ours, theirs] = [runs, diegoRuns].map((all) => all.map((figures) => figures[phase][name]));
    const lead = (median(ours) / median(theirs)) ** (unit === '/s' ? 1 : -1);
    const beside = theirs.length > 0 ? ` ${lead.toFixed(1)}x Diego's ${median(theirs)}${rangeOf(theirs)}` : '';
    report(`${store}: ${label}`, median(ours), unit, `${rangeOf(ours)}${beside}`.trimStart());
  }
}
