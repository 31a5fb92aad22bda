import type { State } from '../../state/state.js';
import { liesIn, sharerOf } from './objects.js';
import { mayExist, resourceKey, type ResourceRecord, resources } from './records.js';

export const isProtected = (record: ResourceRecord): boolean => record.protect === true && mayExist(record);

const protectedBy = resources.index((record) => (isProtected(record) ? record.provider.name : undefined));

/** The protected resources of every app that have this provider. */
export function protectedOf(state: State, provider: string): ResourceRecord[] {
  return [...protectedBy(state, provider).values()];
}

/** A protected resource, of any app, whose object would go with this one's. */
export function protectedWithin(state: State, record: ResourceRecord): ResourceRecord | undefined {
  const inner = protectedOf(state, record.provider.name).find((other) => liesIn(other, record));
  return inner && !sharerOf(state, record) ? inner : undefined;
}

/** Why these cannot be deleted, if any is protected or holds what is. */
export function protectionOf(state: State, records: readonly ResourceRecord[]): string | undefined {
  const keeping = ({ app, name }: ResourceRecord): string =>
    `To keep its object without skep, run: skep resources forget ${app}/${name}`;
  const kept = records.filter(isProtected);
  if (kept.length > 0) {
    return [
      `${kept.map((record) => record.name).join(', ')} ${kept.length === 1 ? 'is' : 'are'} protected, and cannot be deleted.`,
      `To delete ${kept[0]!.name}, first apply it with "protect: false".`,
      keeping(kept[0]!),
    ].join(' ');
  }
  for (const record of records) {
    const inner = protectedWithin(state, record);
    if (!inner) continue;
    const key = resourceKey(inner.app, inner.name);
    return `${record.name} holds ${key}, which is protected. To delete ${record.name}, first apply ${key} with "protect: false". ${keeping(record)}`;
  }
  return undefined;
}
