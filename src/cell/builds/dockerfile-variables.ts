// A Dockerfile's variables, as far as the names of its images need them.

const VARIABLE = /\$(?:(\w+)|\{(\w+)(?:(:?[-+?]|##?|%%?|\/\/?)((?:[^{}]|\{[^{}]*\})*))?\})/g;
const WILDCARD = /[*?[\\]/;

/** A pattern is plain text, which may have a `*` on the side of the end that is cut off. */
function trimmed(value: string, operator: string, pattern: string): string | undefined {
  const isPrefix = operator.startsWith('#');
  const text = pattern.replace(isPrefix ? /^\*/ : /\*$/, '');
  if (WILDCARD.test(text)) return undefined;
  if (text === pattern && !(isPrefix ? value.startsWith(text) : value.endsWith(text))) return value;
  const isLongest = text !== pattern && operator.length === 2;
  const at = isPrefix === isLongest ? value.lastIndexOf(text) : value.indexOf(text);
  if (at < 0) return value;
  return isPrefix ? value.slice(at + text.length) : value.slice(0, at);
}

function replaced(value: string, operator: string, word: string): string | undefined {
  const [from = '', to = ''] = word.split(/\/(.*)/s);
  if (from === '' || WILDCARD.test(from)) return undefined;
  return operator === '/' ? value.replace(from, () => to) : value.replaceAll(from, () => to);
}

/** A form that it does not know stays as it is written, and so names no image. */
export function expand(text: string, variables: ReadonlyMap<string, string>): string {
  const expanded = text.replace(VARIABLE, (whole, bare?: string, braced?: string, operator?: string, rest?: string) => {
    const value = variables.get(bare ?? braced!) ?? '';
    if (operator === undefined || operator.endsWith('?')) return value;
    const word = expand(rest!, variables);
    if (/[-+]/.test(operator)) return operator.endsWith('-') === (value === '') ? word : value;
    return (operator.startsWith('/') ? replaced : trimmed)(value, operator, word) ?? whole;
  });
  return expanded.replaceAll(/["']/g, '');
}
