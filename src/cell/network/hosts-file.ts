// Services' names in a container's /etc/hosts. The file is mounted, so it can only be changed in place, while programs
// read it. Lines that stay are therefore never moved.
import { closeSync, fstatSync, ftruncateSync, openSync, readFileSync, writeSync } from 'node:fs';

const MARK = ' # skep';
/** A container may write to a hosts file that its manifest gave. */
const LARGEST_BYTES = 2 ** 20;

export function withNames(text: string, entries: readonly string[]): string {
  const missing = new Set(entries.map((entry) => entry + MARK));
  const lines = (text === '' ? [] : text.replace(/\n$/, '').split('\n')).map((line) =>
    line.trimEnd().endsWith(MARK) && !missing.delete(line.trimEnd()) ? ' '.repeat(line.length) : line,
  );
  for (const line of missing) {
    const gap = lines.findIndex((other) => other.length >= line.length && other.trim() === '');
    if (gap < 0) lines.push(line);
    else lines[gap] = line.padEnd(lines[gap]!.length);
  }
  return lines.map((line) => `${line}\n`).join('');
}

export function putNames(path: string, entries: readonly string[]): void {
  const file = openSync(path, 'r+');
  try {
    if (fstatSync(file).size > LARGEST_BYTES) return;
    // One character for each byte, so that whatever else is in it stays as it is.
    const before = readFileSync(file, 'latin1');
    const after = withNames(before, entries);
    if (after !== before) ftruncateSync(file, writeSync(file, after, 0, 'latin1'));
  } finally {
    closeSync(file);
  }
}
