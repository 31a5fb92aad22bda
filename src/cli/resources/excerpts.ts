const LONGEST_VALUE = 100;
/** Of what two long values have in common, on each side of a change. */
const CONTEXT = 30;

function cut(letters: readonly string[], start: number, end: number): string {
  return `${start > 0 ? '…' : ''}${letters.slice(Math.max(start, 0), end).join('')}${end < letters.length ? '…' : ''}`;
}

/** A value, and the one that it is compared with, without the long parts that tell nothing. No difference is cut. */
export function excerpts(value: string, other?: string): string[] {
  const one = [...value];
  if (other === undefined) return [cut(one, 0, LONGEST_VALUE)];
  const two = [...other];
  if (Math.max(one.length, two.length) <= LONGEST_VALUE) return [value, other];
  const shortest = Math.min(one.length, two.length);
  let [head, tail] = [0, 0];
  while (head < shortest && one[head] === two[head]) head++;
  while (head + tail < shortest && one.at(-1 - tail) === two.at(-1 - tail)) tail++;
  return [one, two].map((letters) => cut(letters, head - CONTEXT, letters.length - tail + CONTEXT));
}
