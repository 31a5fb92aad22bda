import { isMapping, type Mapping } from './mapping.js';
import { type Path, quote, type Report } from './faults.js';
import { isUnset } from './fields.js';
import { nearest } from './names.js';

interface Step {
  path: Path;
  after: string[];
}

function stepsIn(root: Mapping): Map<string, Step> {
  const steps = new Map<string, Step>();
  for (const group of ['services', 'jobs']) {
    for (const [name, work] of Object.entries(isMapping(root[group]) ? root[group] : {})) {
      const written = isMapping(work) && !isUnset(work.after) ? [work.after].flat() : [];
      const after = written.filter((item) => typeof item === 'string').map((item) => item.trim());
      steps.set(name, { path: [group, name, 'after'], after });
    }
  }
  return steps;
}

/** A walk without recursion, since a chain may be as long as the manifest. */
function findCycle(steps: ReadonlyMap<string, Step>): string[] | undefined {
  const cleared = new Set<string>();
  for (const first of steps.keys()) {
    const trail = [{ name: first, next: 0 }];
    const onTrail = new Set([first]);
    for (let last = trail.at(-1); last; last = trail.at(-1)) {
      const name = steps.get(last.name)?.after[last.next++];
      if (name === undefined) {
        cleared.add(last.name);
        onTrail.delete(trail.pop()!.name);
      } else if (onTrail.has(name)) {
        const names = trail.map((visit) => visit.name);
        return [...names.slice(names.indexOf(name)), name];
      } else if (!cleared.has(name)) {
        trail.push({ name, next: 0 });
        onTrail.add(name);
      }
    }
  }
  return undefined;
}

/** Each `after` must name services and jobs of the app, and never lead back to itself. */
export function checkOrdering(root: Mapping, report: Report): void {
  const steps = stepsIn(root);
  const suggestions = [...steps.keys()].slice(0, 50);
  for (const { path, after } of steps.values()) {
    const unknown = after.find((name) => !steps.has(name));
    if (unknown === undefined) continue;
    const similar = nearest(unknown, suggestions);
    report(
      path,
      `there is no service or job ${quote(unknown)}${similar?.close ? `; did you mean "${similar.name}"?` : ''}`,
    );
  }
  const cycle = findCycle(steps);
  if (cycle) report(steps.get(cycle[0]!)!.path, `makes a cycle: ${cycle.slice(0, 20).join(' after ')}`);
}
