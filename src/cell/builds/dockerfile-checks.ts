// Mistakes that buildah would meet only after all the steps before them, and would report without their line.
import { type Instruction, JSONInstruction, Keyword } from 'dockerfile-ast';
import { Refusal } from '../runtime/runtime.js';

const KEYWORDS = new Set<string>(Object.values(Keyword));
/** A flag, a pattern, a variable or a URL, which are left to buildah. */
const NOT_A_PLAIN_PATH = /^--|[*?[$:]/;

export interface Copied {
  /** Within the source. */
  path: string;
  line: number;
}

/** Counted from 0. */
export const lineOf = (instruction: Instruction): number => instruction.getRange().start.line;

const mayOpenHereDocument = (instruction: Instruction): boolean => instruction.getTextContent().includes('<<');

export function checkKeywords(instructions: readonly Instruction[]): void {
  for (const instruction of instructions) {
    if (!KEYWORDS.has(instruction.getKeyword())) {
      const word = JSON.stringify(instruction.getInstruction().slice(0, 40));
      throw new Refusal(
        `line ${lineOf(instruction) + 1} of the Dockerfile starts with ${word}, which is no instruction. If it continues the line before, that one must end in a backslash.`,
      );
    }
    // Parsers differ on what opens one, so its lines could pass for instructions here.
    if (mayOpenHereDocument(instruction)) return;
  }
}

/** What a `COPY` or `ADD` surely needs of the source. */
export function copiedBy(instruction: Instruction): Copied[] {
  if (!(instruction instanceof JSONInstruction) || !['COPY', 'ADD'].includes(instruction.getKeyword())) return [];
  if (mayOpenHereDocument(instruction) || /--from=/i.test(instruction.getTextContent())) return [];
  const listed = instruction.getJSONStrings().map((string) => string.getJSONValue());
  const words = instruction.getOpeningBracket() ? listed : instruction.getArguments().map((word) => word.getValue());
  // Quotes, escapes and a variable's default may join words.
  if (words.some((word) => /["'`\\{]/.test(word))) return [];
  const paths = words.slice(0, -1).filter((path) => !NOT_A_PLAIN_PATH.test(path));
  return paths.map((path) => ({ path, line: lineOf(instruction) }));
}
