import { findCycle } from './cycles.js';
import { isMapping, type Mapping, mappingIn } from './mapping.js';
import { type Path, quote, type Report } from './faults.js';
import { isUnset } from './fields.js';
import { didYouMean } from './names.js';

interface Step {
  path: Path;
  after: string[];
}

function stepsIn(root: Mapping): Map<string, Step> {
  const steps = new Map<string, Step>();
  for (const group of ['services', 'jobs']) {
    for (const [name, work] of Object.entries(mappingIn(root[group]))) {
      const written = isMapping(work) && !isUnset(work.after) ? [work.after].flat() : [];
      const after = written.filter((item) => typeof item === 'string').map((item) => item.trim());
      steps.set(name, { path: [group, name, 'after'], after });
    }
  }
  return steps;
}

/** Each `after` must name services and jobs of the app, and never lead back to itself. */
export function checkOrdering(root: Mapping, report: Report): void {
  const steps = stepsIn(root);
  const names = [...steps.keys()];
  for (const { path, after } of steps.values()) {
    const unknown = after.find((name) => !steps.has(name));
    if (unknown === undefined) continue;
    report(path, `there is no service or job ${quote(unknown)}${didYouMean(unknown, names)}`);
  }
  const cycle = findCycle(new Map([...steps].map(([name, { after }]) => [name, after])));
  if (cycle) report(steps.get(cycle[0]!)!.path, `makes a cycle: ${cycle.slice(0, 20).join(' after ')}`);
}
