// Well-formed YAML that drops or splits a value, because a character in it means something to YAML.
import { isScalar, type Pair, type Scalar, type YAMLMap } from 'yaml';
import type { Path } from './faults.js';

export interface Slip {
  readonly cause: string;
  /** Nobody can have meant what YAML makes of it. */
  readonly isCertain: boolean;
}

const isPlain = (node: unknown): node is Scalar => isScalar(node) && node.type === 'PLAIN';

/** Inside braces, a word without ": " is a key with no value. */
function slipInBareKey(key: Scalar, before: Pair | undefined): Slip | undefined {
  if (key.source?.includes(':')) return { cause: 'put a space after the ":"', isCertain: true };
  if (!isPlain(before?.value) || before.value.source === '') return undefined;
  const cause = 'inside { } a comma starts a new key; put quotes around a value that contains one';
  return { cause, isCertain: key.range![0] === before.value.range![1] + 1 };
}

/** `path` leads to the mapping, and `aliased` holds the nodes that some alias names. */
export function slipIn(map: YAMLMap, at: number, path: Path, aliased: ReadonlySet<unknown>): Slip | undefined {
  const holdsTexts = ['env', 'files', 'vars'].includes(String(path.at(-1)));
  const { key, value } = map.items[at]!;
  if (value === null && map.flow && isPlain(key)) return slipInBareKey(key, map.items[at - 1]);
  if (!isScalar(value)) return undefined;
  if (value.tag?.endsWith(':binary'))
    return { cause: '"!!binary" is not decoded; write the text itself', isCertain: true };
  if (!isPlain(value) || value.source !== '') return undefined;
  if (value.anchor && !aliased.has(value)) {
    return { cause: 'put quotes around a value that starts with "&"', isCertain: holdsTexts };
  }
  // A comment starts with a space as a rule, and a colour or a password does not.
  const isHidden = /^\S+$/.test(value.comment ?? '');
  return isHidden ? { cause: 'is empty; put quotes around a value that starts with "#"', isCertain: false } : undefined;
}
