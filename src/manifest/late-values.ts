// A late value is one that only the server knows, such as a secret. Until a cell is told to run the work, its place in
// a text is held by a NUL and the reference. No manifest can hold a NUL, so nothing else looks like that.

export const PLACEHOLDER_START = '\0${{';
const PLACEHOLDER = /\0\$\{\{ (\S+) \}\}/g;

/** `reference` is what stands between the braces, such as `secrets.api_key`. */
export function placeholderFor(reference: string): string {
  return `${PLACEHOLDER_START} ${reference} }}`;
}

/** Each reference in the texts of any JSON value, once. */
export function referencesIn(value: unknown): string[] {
  const found = new Set<string>();
  function search(part: unknown): void {
    if (typeof part === 'object' && part !== null) Object.values(part).forEach(search);
    else if (typeof part === 'string' && part.includes(PLACEHOLDER_START))
      for (const match of part.matchAll(PLACEHOLDER)) found.add(match[1]!);
  }
  search(value);
  return [...found];
}

/** A copy of a text, a JSON value or a message, with the values in their places. What they hold is never searched. */
export function filledIn<Value>(value: Value, valueOf: (reference: string) => string): Value {
  if (typeof value === 'string') return value.replace(PLACEHOLDER, (_, name: string) => valueOf(name)) as Value;
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value;
  if (Array.isArray(value)) return value.map((item: unknown) => filledIn(item, valueOf)) as Value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, filledIn(item, valueOf)])) as Value;
}
