// Reads .env files. The libraries cut a value at any "#" and skip the lines that they cannot read, which would damage
// a password without a word. No message here shows a value.
import { FatalFault, type Fault } from './faults.js';
import { MAX_MANIFEST_BYTES } from './limits.js';
import { Scanner } from './scanner.js';
import { cleanText } from './text.js';

export interface Dotenv {
  /** The last of a name counts. */
  values: Map<string, string>;
  /** Where each name is set. */
  lines: Map<string, number>;
  faults: Fault[];
  warnings: Fault[];
}

const BLANK = /[^\S\n]*(#[^\n]*)?(\n|$)/y;
const NAME = /[^\S\n]*(?:export[^\S\n]+)?([A-Za-z_][\w.-]*)[^\S\n]*=/y;
const OPENING = /[^\S\n]*(["'`])/y;
const REST_OF_LINE = /([^\n]*)\n?/y;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', '"': '"', '\\': '\\', $: '$' };
/** An escape, `$$`, `${NAME}`, `${NAME:-DEFAULT}` or `$NAME`. */
const SPECIAL = /\\(.)|\$\$|\$\{([A-Za-z_]\w*)(?::-([^${}\n]*))?\}|\$([A-Za-z_]\w*)/g;

class Reader extends Scanner {
  readonly result: Dotenv = { values: new Map(), lines: new Map(), faults: [], warnings: [] };

  #expanded = 0;

  constructor(text: string) {
    super(text);
    while (!this.isAtEnd) if (!this.take(BLANK)) this.#readVariable(this.line);
  }

  #readVariable(line: number): void {
    const fault = (key: string, cause: string): void => void this.result.faults.push({ line, key, cause });
    const [, name] = this.take(NAME) ?? [];
    if (name === undefined) {
      if (/^\s*(export\s+)?\d\w*\s*=[^=]/.test(this.take(REST_OF_LINE)![1]!))
        return fault('', 'a name cannot begin with a digit');
      return fault('', 'this line is not of the form NAME=VALUE; a value of several lines needs quotes around it');
    }
    const [, mark] = this.take(OPENING) ?? [];
    const written = mark ? this.#quoted(mark) : this.take(REST_OF_LINE)![1]!.replace(/\s#.*/, '').trim();
    if (written === undefined) throw new FatalFault(line, `the quote that opens the value of ${name} is never closed`);
    if (mark && !this.take(BLANK)) {
      this.take(REST_OF_LINE);
      return fault(
        name,
        'text follows its closing quote; put the other kind of quotes around a value that holds quotes',
      );
    }
    this.result.lines.set(name, line);
    const isLiteral = mark !== undefined && mark !== '"';
    this.result.values.set(name, isLiteral ? written : this.#expand(written, mark === '"', { line, key: name }));
  }

  #quoted(mark: string): string | undefined {
    let end = this.position;
    while (end < this.text.length && this.text[end] !== mark) end += mark === '"' && this.text[end] === '\\' ? 2 : 1;
    return end < this.text.length ? this.advanceTo(end + 1).slice(0, -1) : undefined;
  }

  /** A "$" is text unless it names an earlier variable, since passwords and their hashes are full of them. */
  #expand(written: string, hasEscapes: boolean, where: Omit<Fault, 'cause'>): string {
    return written.replace(SPECIAL, (all, escaped?: string, braced?: string, fallback?: string, bare?: string) => {
      if (escaped !== undefined) return ((hasEscapes || escaped === '$') && ESCAPES[escaped]) || all;
      const known = this.result.values.get(braced ?? bare ?? '');
      const value = fallback === undefined ? known : known || fallback;
      if (value === undefined && braced) {
        this.result.warnings.push({
          ...where,
          cause: 'its ${…} names no earlier variable of the file, and stays as text',
        });
      }
      this.#expanded += value?.length ?? 0;
      if (this.#expanded > MAX_MANIFEST_BYTES) throw new FatalFault(where.line, 'its references expand to over 1 MiB');
      return value ?? all;
    });
  }
}

export function readDotenv(content: string | Uint8Array): Dotenv {
  try {
    return new Reader(cleanText(content)).result;
  } catch (error) {
    if (!(error instanceof FatalFault)) throw error;
    const cause = error.message.replace(/^a manifest/, 'the file');
    return { values: new Map(), lines: new Map(), faults: [{ line: error.line, key: '', cause }], warnings: [] };
  }
}
