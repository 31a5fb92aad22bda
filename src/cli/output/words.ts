import { formatSpan } from '../../api/format.js';

export { count } from '../../api/format.js';

/** How long ago a time was. */
export function age(time: string): string {
  return formatSpan(Date.now() - Date.parse(time));
}

/** A word of a shell command, in quotes only if it needs them. */
export function shellWord(text: string): string {
  return /^[\w.:/,=-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
