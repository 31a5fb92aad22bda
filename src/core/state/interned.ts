const MAX_TEXTS = 100_000;
const texts = new Map<string, string>();

/** An equal string that many records share, where each decoded message would bring its own. */
export function interned(text: string): string {
  const known = texts.get(text);
  if (known !== undefined) return known;
  if (texts.size >= MAX_TEXTS) texts.clear();
  texts.set(text, text);
  return text;
}
