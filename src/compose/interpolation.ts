// `$NAME`, `${NAME}` and `${NAME:-DEFAULT}` with its relatives, in Compose files and in their files of variables.
import { MAX_MANIFEST_BYTES, MAX_NESTING } from '../manifest/limits.js';
import { type Origin, refuse } from './nodes.js';

export interface Scope {
  readonly at: Origin;
  lookUp(name: string): string | undefined;
  /** Is told of each variable that is missing and has no default. */
  missed(name: string): void;
  /** Leaves a manifest's `${{ }}` as it is. */
  readonly keepsReferences?: boolean;
}

const BRACED = /^([A-Za-z_]\w*)(?:(:?)([-+?])(.*))?$/s;
const MALFORMED = 'a "${" must go on as ${NAME} or ${NAME:-DEFAULT}; write "$$" for a "$" that is text';

function closingBrace(text: string, opening: number): number {
  for (let at = opening, depth = 0; at < text.length; at++) {
    if (text[at] === '{') depth++;
    else if (text[at] === '}' && --depth === 0) return at;
  }
  return -1;
}

function valueOf(expression: string, scope: Scope, depth: number): string {
  const [, name, colon, operator, operand = ''] = BRACED.exec(expression) ?? [];
  if (name === undefined || depth > MAX_NESTING) return refuse(scope, MALFORMED);
  const value = scope.lookUp(name);
  const isSet = value !== undefined && !(colon && value === '');
  const other = (): string => interpolate(operand, scope, depth + 1);
  if (operator === '+') return isSet ? other() : '';
  if (isSet) return value;
  if (operator === '-') return other();
  if (operator === '?') return refuse(scope, `needs ${name}, from .env or your shell${operand && `: ${other()}`}`);
  scope.missed(name);
  return '';
}

export function interpolate(text: string, scope: Scope, depth = 0): string {
  const special = /\$(?:\$|\{\{?|([A-Za-z_]\w*))/g;
  let [result, done] = ['', 0];
  for (let match; (match = special.exec(text)); done = special.lastIndex) {
    const [found, name] = match;
    result += text.slice(done, match.index);
    if (found === '$$') result += '$';
    else if (found === '${{' && scope.keepsReferences) result += found;
    else if (name) result += valueOf(name, scope, depth);
    else {
      const end = closingBrace(text, match.index + 1);
      if (end < 0) refuse(scope, MALFORMED);
      result += valueOf(text.slice(match.index + 2, end), scope, depth);
      special.lastIndex = end + 1;
    }
    if (result.length > MAX_MANIFEST_BYTES) refuse(scope, 'its variables expand to over 1 MiB');
  }
  return result + text.slice(done);
}
