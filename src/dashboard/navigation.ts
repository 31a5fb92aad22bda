// Whatever is shown, filters and pages included, is in the address after `#`, so that a link shows it to someone else.
import type { Subject } from '../api/overview.js';
import { token } from './server/session.js';
import { Store } from './store.js';

export type Query = Record<string, string | undefined>;

export interface Place {
  readonly path: readonly string[];
  readonly query: Query;
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function readAddress(): Place {
  if (location.hash.startsWith('#token=')) {
    token.set(decode(location.hash.slice('#token='.length)));
    history.replaceState(null, '', '#/');
  }
  const [path = '', query] = location.hash.slice(1).split('?');
  return { path: path.split('/').filter(Boolean).map(decode), query: Object.fromEntries(new URLSearchParams(query)) };
}

export const place = new Store(readAddress());
addEventListener('hashchange', () => place.set(readAddress()));

export function linkTo(path: readonly string[], query: Query = {}): string {
  const search = new URLSearchParams(
    Object.entries(query).filter((pair): pair is [string, string] => Boolean(pair[1])),
  );
  return `#/${path.map(encodeURIComponent).join('/')}${search.size > 0 ? `?${search.toString()}` : ''}`;
}

export function linkWith(changes: Query): string {
  return linkTo(place.value.path, { ...place.value.query, ...changes });
}

/** For filters, each of whose states is not worth a step in the history. */
export function setQuery(changes: Query): void {
  history.replaceState(null, '', linkWith(changes));
  place.set(readAddress());
}

export function linkToSubject({ app, processGuid, taskGuid, cellId }: Subject): string | undefined {
  if (app) return linkTo(['apps', app]);
  if (processGuid) return linkTo(['lrps', processGuid]);
  if (taskGuid) return linkTo(['tasks', taskGuid]);
  return cellId && linkTo(['cells', cellId]);
}
