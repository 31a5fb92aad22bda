// Files of variables as Compose reads them. Unlike in skep's own, every `$NAME` is filled in, from the shell too, and
// `NAME: VALUE` and a bare `NAME` are lines. No message here shows a part of a value.
import { MAX_MANIFEST_BYTES } from '../manifest/limits.js';
import { Scanner } from '../manifest/scanner.js';
import { lineIn } from './disk.js';
import type { Findings } from './findings.js';
import { interpolate } from './interpolation.js';
import { refuse } from './nodes.js';

export type LookUp = (name: string) => string | undefined;

const BLANK = /\s+|#.*/y;
const NAME = /(?:export[^\S\n]+)?([\p{L}\p{N}_.[\]-]+)[^\S\n]*(?:([=:])[^\S\n]*|(?=\n|$))/uy;
const REST_OF_LINE = /[^\n]*/y;
const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v', $: '$$' };

function unescaped(text: string): string {
  return text.replace(/\\(?:([abfnrtv$"\\])|0([0-3][0-7]{2}))/g, (_, letter?: string, octal?: string) =>
    letter ? (ESCAPES[letter] ?? letter) : String.fromCharCode(parseInt(octal!, 8)),
  );
}

function closingQuote(text: string, opening: number): number {
  let at = opening + 1;
  while (at < text.length && text[at] !== text[opening]) at += text[at] === '\\' ? 2 : 1;
  return at;
}

interface VariablesFile {
  file: string;
  text: string;
  /** Each line is `NAME=TEXT`, and nothing in the text has a meaning. */
  isRaw?: boolean;
}

/** Adds the file's variables to `values`. In a value, a name stands for what `outer` knows, or else for an earlier one. */
export function readVariables(
  { file, text, isRaw }: VariablesFile,
  values: Map<string, string>,
  outer: LookUp,
  findings: Findings,
): void {
  const scanner = new Scanner(text);
  let bytes = 0;

  function readValue(name: string): string {
    const at = lineIn(file, scanner.line, name);
    const lookUp: LookUp = (other) => outer(other) ?? values.get(other);
    const missed = (): void =>
      findings.warn(
        { at },
        'a "$" in its value names no variable, so that part is dropped; to keep it, use single quotes',
      );
    const mark = text[scanner.position];
    if (isRaw) return scanner.take(REST_OF_LINE)![0];
    if (mark !== '"' && mark !== "'") {
      return interpolate(scanner.take(REST_OF_LINE)![0].split(' #')[0]!.trimEnd(), { at, lookUp, missed });
    }
    const end = closingQuote(text, scanner.position);
    if (end >= text.length) refuse({ at }, 'the quote that opens its value is never closed');
    const written = scanner.advanceTo(end + 1).slice(1, -1);
    if (mark === '"') return interpolate(unescaped(written), { at, lookUp, missed });
    return written.replace(/\\./gs, (pair) => (pair === "\\'" ? "'" : pair));
  }

  while (!scanner.isAtEnd) {
    if (scanner.take(BLANK)) continue;
    const at = lineIn(file, scanner.line);
    const [, name, separator] = scanner.take(NAME) ?? [];
    if (name === undefined) {
      refuse({ at }, 'this line is not of the form NAME=VALUE; a value of several lines needs quotes around it');
    }
    const value = separator ? readValue(name) : outer(name);
    if (value !== undefined) values.set(name, value);
    if ((bytes += value?.length ?? 0) > MAX_MANIFEST_BYTES) refuse({ at }, 'the values expand to over 1 MiB');
  }
}
