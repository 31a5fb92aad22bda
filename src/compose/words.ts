// A `command` that is one line. Compose splits it as a shell would, but runs no shell.
import { isList, type Node, refuse, textOf } from './nodes.js';
import type { Findings } from './findings.js';

const PART = /(\s+)|'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|(`[^`]*`|\$\([^)]*\)|[^\s'"\\;&|<>])|([;&|<>])/sy;
const ESCAPES: Record<string, string> = { n: '\n', t: '\t' };
const escaped = (letter: string): string => ESCAPES[letter] ?? letter;

export function wordsOf(node: Node, findings: Findings): string[] {
  if (isList(node.value)) return node.value.map(textOf);
  const line = textOf(node);
  const words: string[] = [];
  let word: string | undefined;
  for (PART.lastIndex = 0; PART.lastIndex < line.length;) {
    const [, space, single, double, letter, plain, operator] =
      PART.exec(line) ?? refuse(node, 'a quote in it is never closed');
    if (operator) {
      findings.warn(
        node,
        `no shell runs it, so Docker and skep drop "${operator}" and all that follows; to keep that, use sh -c`,
      );
      // The 2 of 2>&1.
      if (operator === '>' && /^\d/.test(word ?? '')) word = undefined;
      break;
    }
    if (space && word !== undefined) words.push(word);
    const text =
      single ?? double?.replace(/\\(.)/gs, (_, one: string) => escaped(one)) ?? plain ?? (letter && escaped(letter));
    word = space ? undefined : (word ?? '') + text!;
  }
  return word === undefined ? words : [...words, word];
}
