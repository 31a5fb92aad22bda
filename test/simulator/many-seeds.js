// Runs a range of seeds in one process: `node test/simulator/many-seeds.js 1-10000`. It prints each broken promise, and
// after every hundred seeds a line of progress with how many seeds saw each kind of event.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const CHUNK = 100;
const [first, last = first] = (process.argv[2] ?? '1-1000').split('-').map(Number);

/** A bundle runs faster than Vitest's modules do, and no later edit of the source reaches it. */
async function loadSimulation() {
  const outfile = join(import.meta.dirname, `../../node_modules/.cache/simulator-${process.pid}.mjs`);
  const entryPoints = [join(import.meta.dirname, 'simulation.js')];
  await build({ entryPoints, outfile, bundle: true, format: 'esm', platform: 'node', packages: 'external' });
  return (await import(outfile).finally(() => rmSync(outfile))).Simulation;
}

const Simulation = await loadSimulation();
const seedsWith = {};
let broken = 0;
for (let seed = first; seed <= last; seed++) {
  const { violation, counts } = await new Simulation(seed).run();
  for (const what of Object.keys(counts)) seedsWith[what] = (seedsWith[what] ?? 0) + 1;
  if (violation) console.log(`seed ${seed}: ${violation}`);
  if (violation) broken++;
  if (seed % CHUNK !== 0 && seed !== last) continue;
  const { user, system } = process.cpuUsage();
  const cpuMs = Math.round((user + system) / 1000 / (seed - first + 1));
  console.log(`seeds ${first}-${seed}: ${broken} broken, ${cpuMs} ms of CPU each`, JSON.stringify(seedsWith));
}
process.exitCode = broken > 0 ? 1 : 0;
