// Runs the benchmarks named on the command line, or those of the README. Each is a script of its own in this folder.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';

const DEFAULTS = ['workloads', 'bbs'];

const known = readdirSync(import.meta.dirname)
  .filter((file) => file.endsWith('.js') && file !== 'run.js')
  .map((file) => file.slice(0, -3));
const asked = process.argv.slice(2);
const names = asked.includes('all') ? known : asked.length > 0 ? asked : DEFAULTS;
const unknown = names.find((name) => !known.includes(name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Name any of: ${known.join(', ')}, or all.`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}`);
for (const name of names) {
  console.log(`\n== ${name}`);
  const { status } = spawnSync(process.execPath, [join(import.meta.dirname, `${name}.js`)], { stdio: 'inherit' });
  if (status !== 0) process.exitCode = 1;
}
