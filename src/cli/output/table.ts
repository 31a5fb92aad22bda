import { stripVTControlCharacters } from 'node:util';

const GAP = '  ';

function widthOf(text: string): number {
  return stripVTControlCharacters(text).length;
}

/** Left-aligned columns under their headings, each line ending in a newline. Colours take no room. */
export function formatTable(headings: string[], rows: string[][]): string {
  const lines = [headings, ...rows];
  const widths = headings.map((_, at) => lines.reduce((widest, line) => Math.max(widest, widthOf(line[at] ?? '')), 0));
  const pad = (text: string, at: number): string => text + ' '.repeat(Math.max(0, (widths[at] ?? 0) - widthOf(text)));
  return lines.map((line) => `${line.map(pad).join(GAP).trimEnd()}\n`).join('');
}
