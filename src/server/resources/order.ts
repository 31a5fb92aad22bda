// The order of a deploy's changes. Besides its references, a resource waits for one whose name it is to take, and
// for the replacement of one that holds it.
import { setImmediate } from 'node:timers/promises';
import { dependenciesOf } from '../../manifest/declarations.js';
import { askingOf, heldBy } from './lifecycle.js';
import type { Planning, Step } from './preview.js';

function leadsTo(waits: ReadonlyMap<string, readonly string[]>, from: string, to: string): boolean {
  const reached = new Set([from]);
  for (const name of reached) for (const next of waits.get(name) ?? []) reached.add(next);
  return reached.has(to);
}

/** By name, the resources that must be done first. */
export async function orderOf(planning: Planning, steps: readonly Step[]): Promise<Map<string, string[]>> {
  const waits = new Map(steps.map(({ resource }) => [resource.name, dependenciesOf(resource, planning.declarations)]));
  const changing = steps
    .filter(({ action }) => action !== 'none')
    .map((step) => ({ name: step.resource.name, action: step.action, isAskingFor: askingOf(planning, step) }));
  for (const { name, action, isAskingFor } of changing) {
    const record = planning.records.get(name);
    if (!record || action === 'create' || (action === 'update' && isAskingFor(record))) continue;
    // Hundreds may be compared with hundreds, and the server has other work.
    await setImmediate();
    // Done at once, either would be recorded as ready and then lose its object.
    const later =
      action === 'replace' ? heldBy(planning, record) : changing.filter((other) => other.isAskingFor(record));
    // A swap has no order, and is left to the provider to refuse.
    for (const other of later) if (!leadsTo(waits, name, other.name)) waits.get(other.name)?.push(name);
  }
  return waits;
}
