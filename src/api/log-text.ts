// Output as a person reads it. Cells search in this form, and the dashboard shows it.
import stripAnsi from 'strip-ansi';
import type { LogOutput } from './logs.js';

/** A longer line goes on as another. */
export const LONGEST_LINE = 64 * 1024;

/** Without escape sequences, and of a line that was written over after a `\r`, only its last form. */
export function visibleText(line: string): string {
  const forms = stripAnsi(line).split('\r');
  return forms.findLast((form) => form !== '') ?? '';
}

/** `web/0` for an instance, `migrate` for a run. */
export function writerOf({ logGuid, index }: Pick<LogOutput, 'logGuid' | 'index'>): string {
  const name = logGuid.slice(logGuid.indexOf('/') + 1);
  return index === undefined ? name : `${name}/${index}`;
}

export type LineMatcher = (writer: string, line: string) => boolean;

export function grepMatcher(text: string): LineMatcher {
  const wanted = text.toLowerCase();
  return (_writer, line) => visibleText(line).toLowerCase().includes(wanted);
}

/** The writer's name counts too, since the dashboard shows it in front. */
export function lineMatcher(search: string): LineMatcher {
  const wanted = search.toLowerCase();
  return (writer, line) => `${writer} ${visibleText(line)}`.toLowerCase().includes(wanted);
}
