import { mayExist, type ResourceRecord } from './records.js';

export const isProtected = (record: ResourceRecord): boolean => record.protect === true && mayExist(record);

/** Why these cannot be deleted, if any is protected. */
export function protectionOf(records: readonly ResourceRecord[]): string | undefined {
  const kept = records.filter(isProtected);
  if (kept.length === 0) return undefined;
  const [{ app, name }] = kept as [ResourceRecord];
  return [
    `${kept.map((record) => record.name).join(', ')} ${kept.length === 1 ? 'is' : 'are'} protected, and cannot be deleted.`,
    `To delete ${name}, first apply it with "protect: false".`,
    `To keep its object without skep, run: skep resources forget ${app}/${name}`,
  ].join(' ');
}
