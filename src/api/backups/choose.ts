import type { Snapshot } from './repository.js';

export const shortId = (id: string): string => id.slice(0, 8);

/**
 * The snapshot whose id begins so, or else the latest, or why there is none. Clusters may share a repository, so the
 * latest is that of `cluster` if it has any, and is never a guess between others. `owner` is for the message.
 */
export function chooseSnapshot(
  snapshots: readonly Snapshot[],
  wanted: string | undefined,
  { owner, cluster }: { owner: string; cluster?: string },
): Snapshot | string {
  if (snapshots.length === 0) return `the repository has no snapshot of ${owner}`;
  const describe = (some: Iterable<Snapshot>): string =>
    [...some].map(({ id, time }) => `${shortId(id)} (${time})`).join(', ');
  if (wanted !== undefined && wanted !== 'latest') {
    const found = snapshots.filter(({ id }) => id.startsWith(wanted));
    if (found.length > 1) return `${wanted} may mean ${describe(found.slice(-5))}`;
    return found[0] ?? `${owner} has no snapshot ${wanted}. Its latest are ${describe(snapshots.slice(-3))}.`;
  }
  const latest = new Map(snapshots.map((snapshot) => [snapshot.cluster, snapshot]));
  const own = cluster === undefined ? undefined : latest.get(cluster);
  if (own || latest.size === 1) return own ?? snapshots.at(-1)!;
  return `${latest.size} clusters have snapshots of ${owner} there, so name one. The latest of each: ${describe(latest.values())}`;
}
