/** The text as one word for a POSIX shell. */
export function quote(text: string): string {
  if (text.includes('\0')) throw new Error('an argument, path or environment variable holds a NUL character');
  return `'${text.replaceAll("'", `'\\''`)}'`;
}
