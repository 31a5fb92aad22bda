import {
  type Alias,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  Parser,
  parseDocument,
  Lexer,
  visit,
  type YAMLError,
  type YAMLMap,
} from 'yaml';
import { FatalFault, type Fault, keyOf, type Path, quote } from './faults.js';
import { MAX_MANIFEST_BYTES, MAX_NESTING } from './limits.js';
import { isMapping, type Value } from './mapping.js';
import { byteLength, TOO_LARGE } from './text.js';
import { slipIn } from './yaml-slips.js';

export interface Document {
  /** With aliases and merge keys expanded. Absent if the text is not well-formed YAML. */
  root?: Value;
  faults: Fault[];
  warnings: Fault[];
  /** The line of a key, or else of the nearest one that encloses it. */
  lineOf: (path: Path) => number;
  /** That of `root`. */
  top: Place;
}

/** Where and how a value is written. */
export interface Place {
  line: number;
  /** A scalar without quotes. */
  isPlain?: boolean;
  tag?: string;
  inside?: Map<string | number, Place>;
}

const TOO_DEEP = `a manifest may nest at most ${MAX_NESTING} levels`;
const SYNTAX_CAUSES: Partial<Record<YAMLError['code'], string>> = {
  MULTIPLE_DOCS: 'a second document begins here; a manifest is one document',
  TAB_AS_INDENT: 'this line is indented with a tab; YAML takes only spaces',
  BLOCK_AS_IMPLICIT_KEY: 'check the indentation here, and put quotes around a value that contains ": "',
};

/** What is under an `x-` key counts only where an alias brings it in. */
function isSkipped([top]: Path): boolean {
  return String(top).startsWith('x-');
}

/** Refuses deep nesting before the library, which recurses, meets it. */
function checkNesting(text: string): void {
  const lines = new LineCounter();
  const parser = new Parser(lines.addNewLine);
  for (const token of new Lexer().lex(text)) {
    Array.from(parser.next(token));
    // Besides the collections, the stack holds the document and a scalar.
    if (parser.stack.length > MAX_NESTING + 2) throw new FatalFault(lines.lineStarts.length + 1, TOO_DEEP);
  }
}

/** The library looks for an anchor through the whole document, for each alias. */
function findAnchors(root: Node | null): Map<Alias, Node | undefined> {
  const latest = new Map<string, Node>();
  const targets = new Map<Alias, Node | undefined>();
  visit(root, {
    Alias: (_, alias) => void targets.set(alias, latest.get(alias.source)),
    Value: (_, node) => void (node.anchor && latest.set(node.anchor, node)),
  });
  return targets;
}

class Expansion {
  readonly faults: Fault[] = [];
  readonly warnings: Fault[] = [];
  readonly #aliased: ReadonlySet<unknown>;
  #bytes = 0;

  constructor(
    private readonly anchors: Map<Alias, Node | undefined>,
    private readonly lines: LineCounter,
  ) {
    this.#aliased = new Set(anchors.values());
  }

  valueOf(written: unknown, path: Path, place: Place, depth: number): Value {
    const node = this.#follow(written, path);
    this.#spend(1, place.line);
    place.tag = (node as Node | null)?.tag;
    if (isScalar(node)) {
      place.isPlain = node.type === 'PLAIN';
      const text = node.source ?? '';
      this.#spend(byteLength(text), place.line);
      return text === '' && node.type === 'PLAIN' ? null : text;
    }
    if (!isMap(node) && !isSeq(node)) return null;
    if (depth >= MAX_NESTING) throw new FatalFault(place.line, `${TOO_DEEP}, and an alias may not contain itself`);
    const inside = (place.inside = new Map<string | number, Place>());
    if (isMap(node)) return Object.fromEntries(this.#entriesOf(node, path, inside, depth));
    return node.items.map((item, index) => {
      const itemPlace = { line: this.#lineOf(item) };
      inside.set(index, itemPlace);
      return this.valueOf(item, [...path, index], itemPlace, depth + 1);
    });
  }

  #entriesOf(map: YAMLMap, path: Path, places: Map<string | number, Place>, depth: number): Map<string, Value> {
    const entries = new Map<string, Value>();
    const merged: unknown[] = [];
    for (const [at, pair] of map.items.entries()) {
      const place = { line: this.#lineOf(pair.key ?? map) };
      const keyNode = this.#follow(pair.key, path);
      const key = isScalar(keyNode) ? (keyNode.source ?? '') : undefined;
      this.#spend(byteLength(key ?? '') + 1, place.line);
      if (key === undefined) {
        this.#report(place.line, path, 'a key must be plain text; put quotes around a value that starts with "{"');
      } else if (key === '<<') {
        const value = this.#follow(pair.value, path);
        for (const source of isSeq(value) ? value.items : [value]) merged.push(source);
      } else if (key === '__proto__') {
        this.#report(place.line, path, `${quote(key)} cannot be a key`);
      } else if (entries.has(key)) {
        this.#report(place.line, [...path, key], `this key is already set on line ${places.get(key)!.line}`);
      } else {
        const slip = isSkipped(path) ? undefined : slipIn(map, at, path, this.#aliased);
        const found = slip?.isCertain ? this.faults : this.warnings;
        if (slip) found.push({ line: place.line, key: keyOf([...path, key]), cause: slip.cause });
        places.set(key, place);
        entries.set(key, this.valueOf(pair.value, [...path, key], place, depth + 1));
      }
    }
    // A mapping's own keys win over merged ones, and earlier merges over later.
    for (const source of merged.filter((node) => node !== undefined)) {
      const place: Place = { line: this.#lineOf(source ?? map) };
      const value = this.valueOf(source, path, place, depth + 1);
      if (!isMapping(value)) this.#report(place.line, path, '"<<" merges only mappings, as in "<<: *defaults"');
      for (const [key, item] of Object.entries(isMapping(value) ? value : {})) {
        if (entries.has(key)) continue;
        entries.set(key, item);
        places.set(key, place.inside!.get(key)!);
      }
    }
    return entries;
  }

  #follow(node: unknown, path: Path): unknown {
    if (!isAlias(node)) return node;
    const target = this.anchors.get(node);
    if (target) return target;
    const cause = `no anchor ${quote(`&${node.source}`)} comes before this; put quotes around text that starts with "*"`;
    throw new FatalFault(this.#lineOf(node), path.length > 0 ? `${keyOf(path)}: ${cause}` : cause);
  }

  #spend(bytes: number, line: number): void {
    this.#bytes += bytes;
    if (this.#bytes > MAX_MANIFEST_BYTES) throw new FatalFault(line, `${TOO_LARGE}, with its aliases expanded`);
  }

  #lineOf(node: unknown): number {
    return this.lines.linePos((node as Node).range?.[0] ?? 0).line;
  }

  #report(line: number, path: Path, cause: string): void {
    this.faults.push({ line, key: keyOf(path), cause });
  }
}

/** Reads YAML or JSON as plain values that remember their lines. Any tag but the known ones is a fault. */
export function readDocument(text: string, knownTags: readonly string[] = []): Document {
  checkNesting(text);
  const lines = new LineCounter();
  // The library's own search for repeated keys takes quadratic time.
  const options = { schema: 'failsafe', lineCounter: lines, uniqueKeys: false, prettyErrors: false };
  const { contents, errors, warnings } = parseDocument(text, options);
  const top: Place = { line: 1 };
  const lineOf = (path: Path): number => {
    let place = top;
    for (const step of path) {
      const next = place.inside?.get(step);
      if (!next) break;
      place = next;
    }
    return place.line;
  };
  const faultOf = ({ pos }: YAMLError, cause: string): Fault => ({ line: lines.linePos(pos[0]).line, key: '', cause });

  if (errors.length > 0) {
    const textLines = text.split('\n');
    const pasted = textLines.findIndex((line) => /^(```|\/\/)/.test(line));
    if (pasted >= 0) {
      const cause = textLines[pasted]!.startsWith('`') ? 'remove the ``` lines' : 'a comment starts with "#", not "//"';
      return { faults: [{ line: pasted + 1, key: '', cause: `not valid YAML: ${cause}` }], warnings: [], lineOf, top };
    }
    const faults = errors.map((error) => {
      const cause = textLines[lines.linePos(error.pos[0]).line - 1]?.includes('\u00a0')
        ? 'this line holds a no-break space; replace it with a plain one'
        : (SYNTAX_CAUSES[error.code] ?? error.message);
      return faultOf(error, `not valid YAML: ${cause}`);
    });
    // Further errors on a line follow from its first.
    return { faults: faults.filter(({ line }, at) => line !== faults[at - 1]?.line), warnings: [], lineOf, top };
  }
  // YAML would take `!important` for a tag, and drop it.
  const tags = warnings
    .filter(({ code, pos }) => code === 'TAG_RESOLVE_FAILED' && !text.startsWith('!!', pos[0]))
    .filter(({ pos }) => !knownTags.includes(text.slice(pos[0], pos[1])))
    .map((warning) => faultOf(warning, 'put quotes around a value that starts with "!"'));
  const expansion = new Expansion(findAnchors(contents), lines);
  const root = expansion.valueOf(contents, [], top, 0);
  return { root, faults: [...tags, ...expansion.faults], warnings: expansion.warnings, lineOf, top };
}
