// RFC 6902 as the Kubernetes API server reads it: `replace` may create a key, and an absent value or key counts as null.
// The libraries for it follow the RFC to the letter, and so refuse patches that today's clients send.
import { NodeRuleError, quoted } from './faults.js';
import type { NodePatch } from './node.js';

const MAX_PATCHES = 10_000;
const MAX_DEPTH = 64;

type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels <= 0 || Object.values(value).some((item) => isDeeperThan(item, levels - 1));
}

/** What can be told without the node. */
export function checkPatches(
  patches: readonly { op: string; path: string; value?: unknown }[],
): asserts patches is NodePatch[] {
  if (patches.length > MAX_PATCHES) throw new NodeRuleError(`a patch may have at most ${MAX_PATCHES} operations`);
  for (const { op, path, value } of patches) {
    if (!['add', 'remove', 'replace', 'test'].includes(op)) {
      throw new NodeRuleError(`the op ${quoted(op)} is not one of add, remove, replace and test`);
    }
    if (path !== '' && !path.startsWith('/')) throw new NodeRuleError(`the path ${quoted(path)} must start with "/"`);
    if (isDeeperThan(value, MAX_DEPTH - path.split('/').length)) {
      throw new NodeRuleError(`the value for ${quoted(path)} is nested deeper than the limit of ${MAX_DEPTH} levels`);
    }
  }
}

/** Objects without a prototype, in which `__proto__` and `constructor` are keys like any other. */
function bareCopy(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(bareCopy);
  if (!isObject(value)) return value ?? null;
  const copy = Object.create(null) as JsonObject;
  for (const [key, item] of Object.entries(value)) if (item !== undefined) copy[key] = bareCopy(item);
  return copy;
}

function isEqual(a: unknown, b: unknown): boolean {
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, at) => isEqual(item, b[at]));
  if (!isObject(a) || !isObject(b)) return a === b;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => isEqual(a[key], b[key]));
}

const indexIn = (key: string): number => (/^\d{1,9}$/.test(key) ? Number(key) : Infinity);

function childOf(parent: unknown, key: string): unknown {
  if (Array.isArray(parent)) return parent[indexIn(key)];
  return isObject(parent) ? parent[key] : undefined;
}

/** Returns why the operation fails, if it does. */
function operate(parent: unknown, key: string, op: NodePatch['op'], value: unknown): string | undefined {
  if (!Array.isArray(parent) && !isObject(parent)) return 'its parent does not exist';
  const found = childOf(parent, key);
  if (op === 'test' && (found !== undefined || isObject(parent))) {
    return isEqual(found ?? null, value) ? undefined : `the value there is ${quoted(found)}`;
  }
  if (Array.isArray(parent)) {
    const at = op === 'add' && key === '-' ? parent.length : indexIn(key);
    if (at > parent.length - (op === 'add' ? 0 : 1)) return 'the list has no such index';
    parent.splice(at, op === 'add' ? 0 : 1, ...(op === 'remove' ? [] : [value]));
  } else if (op !== 'remove') parent[key] = value;
  else if (found === undefined) return 'it does not exist';
  else delete parent[key];
  return undefined;
}

/** A patched copy of the document. Throws if any operation fails. */
export function applyPatches(document: unknown, patches: readonly NodePatch[]): unknown {
  checkPatches(patches);
  // Under the empty key, so that the whole document has a parent like every other value.
  const holder = bareCopy({ '': document }) as JsonObject;
  for (const { op, path, value } of patches) {
    const keys = path.split('/').map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
    const last = keys.pop()!;
    const fault = operate(keys.reduce<unknown>(childOf, holder), last, op, bareCopy(value));
    if (fault) throw new NodeRuleError(`${op} of ${quoted(path)} failed: ${fault}`);
  }
  return holder[''];
}
