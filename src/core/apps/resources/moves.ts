// `moved_from`: a record goes to another key, and its object stays as it is.
import type { Declarations } from '../../../manifest/declarations.js';
import { mayBeLost, mayExist, type ResourceRecord } from './records.js';

const MAX_FORMER_NAMES = 10;

/** The new names, by the old. A resource that has an object of its own takes no other. */
export function movesFor(records: readonly ResourceRecord[], { resources }: Declarations): Map<string, string> {
  const exists = (name: string): boolean =>
    records.some((record) => record.name === name && (mayExist(record) || mayBeLost(record)));
  const hasObject = (name: string): boolean => records.some((record) => record.name === name && mayExist(record));
  return new Map(
    resources.flatMap(({ name, movedFrom }) => {
      const from = movedFrom && !hasObject(name) ? movedFrom.find(exists) : undefined;
      return from === undefined ? [] : [[from, name]];
    }),
  );
}

/** A record that the moves do not concern is given back as the same value. */
export function afterMoves(records: readonly ResourceRecord[], moves: ReadonlyMap<string, string>): ResourceRecord[] {
  const taken = new Set(moves.values());
  return records
    .filter(({ name }) => !taken.has(name))
    .map((record) => {
      const to = moves.get(record.name);
      if (to === undefined && !record.dependsOn.some((name) => moves.has(name))) return record;
      const dependsOn = record.dependsOn.map((name) => moves.get(name) ?? name).sort();
      if (to === undefined) return { ...record, dependsOn };
      const formerly = [...(record.formerly ?? []).filter((name) => name !== to), record.name];
      return { ...record, dependsOn, name: to, formerly: formerly.slice(-MAX_FORMER_NAMES) };
    });
}

/** The record that a revision means by this name, which it may have had before a move. */
export function recordCalled(records: readonly ResourceRecord[], name: string): ResourceRecord | undefined {
  return records.find((record) => record.name === name) ?? records.find(({ formerly }) => formerly?.includes(name));
}
