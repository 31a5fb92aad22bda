/**
 * A cycle among the names, with its first name again at the end. `edges` has the names that each one leads to. The walk
 * does not recurse, since a chain may be as long as the manifest.
 */
export function findCycle(edges: ReadonlyMap<string, readonly string[]>): string[] | undefined {
  const cleared = new Set<string>();
  for (const first of edges.keys()) {
    const trail = [{ name: first, next: 0 }];
    const onTrail = new Set([first]);
    for (let last = trail.at(-1); last; last = trail.at(-1)) {
      const name = edges.get(last.name)?.[last.next++];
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
