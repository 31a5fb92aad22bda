// The values of Compose files. Each remembers where it was written, through every merge.
import { quote } from '../manifest/faults.js';

export interface Origin {
  /** Absolute. */
  readonly file: string;
  readonly line: number;
  /** Such as `services.web.ports[0]`. */
  readonly key: string;
  /** Where relative paths in it start. */
  readonly folder: string;
}

export type Entries = ReadonlyMap<string, Node>;

export interface Node {
  readonly value: string | null | readonly Node[] | Entries;
  readonly at: Origin;
  /** YAML read it as a number, and `value` has that in decimal. */
  readonly isNumber?: boolean;
  /** `!reset` or `!override`: what an earlier file said here does not count. */
  readonly tag?: string;
}

/** Ends the reading of one key. The others are still read, so that all faults show at once. */
export class ComposeFault extends Error {
  constructor(
    readonly at: Origin,
    cause: string,
  ) {
    super(cause);
  }
}

export function refuse({ at }: Pick<Node, 'at'>, cause: string): never {
  throw new ComposeFault(at, cause);
}

export const isList = (value: Node['value'] | undefined): value is readonly Node[] => Array.isArray(value);
export const isEntries = (value: Node['value'] | undefined): value is Entries => value instanceof Map;

function mismatch(node: Node, what: string): never {
  const { value } = node;
  const found = value === null ? 'empty' : typeof value === 'string' ? 'text' : isList(value) ? 'a list' : 'a mapping';
  return refuse(node, `must be ${what}, not ${found}`);
}

export function textOf(node: Node): string {
  return typeof node.value === 'string' ? node.value : mismatch(node, 'text');
}

export function itemsOf(node: Node | undefined): readonly Node[] {
  if (node?.value == null) return [];
  return isList(node.value) ? node.value : mismatch(node, 'a list');
}

export function entriesOf(node: Node | undefined): Entries {
  if (node?.value == null) return new Map();
  return isEntries(node.value) ? node.value : mismatch(node, 'a mapping');
}

/** Undefined if any key on the way is missing or has no value. */
export function nodeAt(node: Node | undefined, ...keys: string[]): Node | undefined {
  const found = keys.reduce((outer, key) => entriesOf(outer).get(key), node);
  return found?.value === null ? undefined : found;
}

/** An empty text, which is what an unset variable leaves, counts as none. */
export function textAt(node: Node | undefined, ...keys: string[]): string | undefined {
  const found = nodeAt(node, ...keys);
  return (found && textOf(found)) || undefined;
}

export function requiredAt(node: Node, key: string): string {
  return textAt(node, key) ?? refuse(node, `needs a "${key}"`);
}

export function flagAt(node: Node | undefined, ...keys: string[]): boolean | undefined {
  const word = textAt(node, ...keys);
  if (word === undefined) return undefined;
  if (/^(true|y|yes|on|false|n|no|off)$/i.test(word)) return /^(true|y|yes|on)$/i.test(word);
  return refuse(nodeAt(node, ...keys)!, `must be true or false, not ${quote(word)}`);
}

export function countAt(node: Node | undefined, ...keys: string[]): number | undefined {
  const word = textAt(node, ...keys);
  if (word === undefined) return undefined;
  return /^\d+$/.test(word)
    ? Number(word)
    : refuse(nodeAt(node, ...keys)!, `must be a whole number, not ${quote(word)}`);
}

/** A mapping of texts that stands for a short form, and so for its line. */
export function toLongForm({ at, tag }: Node, fields: Record<string, string | undefined>): Node {
  return { at, tag, value: new Map(Object.entries(fields).map(([key, value = null]) => [key, { value, at }])) };
}

export function mapEntries(node: Node, change: (item: Node, key: string) => Node): Node {
  return { ...node, value: new Map([...entriesOf(node)].map(([key, item]) => [key, change(item, key)])) };
}

/** Every text at or under a node. */
export function textsIn(node: Node | undefined): string[] {
  if (node?.value == null) return [];
  return typeof node.value === 'string' ? [node.value] : [...node.value.values()].flatMap(textsIn);
}
