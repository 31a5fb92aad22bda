import type { Role } from '../api/endpoint.js';
import type { Rights } from '../api/rights.js';
import type { DesiredRecord, TaskRecord } from './state/records.js';

/** Whoever asks. */
export interface Viewer {
  readonly role: Role;
  readonly name: string;
  /** A deployer's. Without them it has no app. */
  readonly rights?: Rights;
}

function matchesApp(pattern: string, app: string): boolean {
  return pattern.endsWith('*') ? app.startsWith(pattern.slice(0, -1)) : app === pattern;
}

/** What belongs to no app, such as a raw LRP, is hidden from a deployer too. */
export function seesApp(viewer: Viewer | undefined, app: string | undefined): boolean {
  if (viewer?.role !== 'deployer') return true;
  return app !== undefined && (viewer.rights?.apps ?? []).some((pattern) => matchesApp(pattern, app));
}

export function onlySeen<Item extends { readonly app?: string }>(
  viewer: Viewer | undefined,
  items: readonly Item[],
): Item[] {
  return items.filter(({ app }) => seesApp(viewer, app));
}

/** Reading a record's owner decodes it, which the other roles are spared. */
export function workSeenBy<Work extends DesiredRecord | TaskRecord>(
  viewer: Viewer | undefined,
  all: Iterable<Work>,
): Iterable<Work> {
  return viewer?.role === 'deployer' ? [...all].filter(({ policy }) => seesApp(viewer, policy?.owner?.app)) : all;
}
