/** The name of an app, a service or a job. Two underscores are kept for joining names into a process guid. */
export const NAME_PATTERN = /^(?!.*__)[a-z0-9][a-z0-9_-]{0,62}$/;
export const NAME_RULE = 'use up to 63 lower-case letters, digits, "-" and single "_", starting with a letter or digit';

export const SECRET_NAME_PATTERN = /^[A-Za-z0-9][\w-]{0,127}$/;
export const SECRET_NAME_RULE = 'use up to 128 letters, digits, "-" and "_", starting with a letter or digit';

/** What a container is called in a hosts file. */
export const HOST_NAME_PATTERN = /^\w[\w.-]{0,62}$/;

export const ROUTE_HOST_PATTERN = /^(\*|(\*\.)?[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*)$/;
export const ROUTE_PATH_PATTERN = /^(\/[^\s/?#]+)*\/?$/;

function editDistance(from: string, to: string): number {
  let above = Array.from({ length: to.length + 1 }, (_, at) => at);
  for (let row = 0; row < from.length; row++) {
    const current = [row + 1];
    for (let at = 0; at < to.length; at++) {
      current.push(Math.min(current[at]! + 1, above[at + 1]! + 1, above[at]! + Number(from[row] !== to[at])));
    }
    above = current;
  }
  return above[to.length]!;
}

/** The known name that takes the fewest edits, and whether they are few enough to suggest a slip. */
export function nearest(typed: string, known: readonly string[]): { name: string; close: boolean } | undefined {
  const word = typed.slice(0, 64).toLowerCase();
  const ranked = known.map((name) => ({
    name,
    edits: word.length > 2 && (word.startsWith(name) || name.startsWith(word)) ? 1 : editDistance(word, name),
  }));
  const [best] = ranked.sort((a, b) => a.edits - b.edits);
  return best && { name: best.name, close: best.edits <= Math.max(2, best.name.length / 3) };
}

/** A manifest may hold many thousands of names, and each unknown one is compared with these. */
const MAX_CANDIDATES = 50;

/** The end of a message about an unknown name. Empty if no known name is close. */
export function didYouMean(typed: string, known: readonly string[]): string {
  const similar = nearest(typed, known.slice(0, MAX_CANDIDATES));
  return similar?.close ? `; did you mean "${similar.name}"?` : '';
}
