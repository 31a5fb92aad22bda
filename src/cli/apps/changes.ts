import type { FieldChange, WorkChange } from '../../api/apps/apps.js';
import { type Colour, paint, print, printable } from '../output/style.js';

const MARKS: Record<string, [mark: string, colour: Colour]> = { added: ['+', 'green'], removed: ['-', 'red'] };

function markOf(change: string): string {
  const [mark, colour] = MARKS[change] ?? ['~', 'yellow'];
  return paint(colour, mark);
}

function describeField({ key, before, after }: FieldChange): string {
  const values = [before, after].filter((value) => value !== undefined).join(' -> ');
  return printable(values ? `${key}: ${values}` : key);
}

export function differing(changes: readonly WorkChange[]): WorkChange[] {
  return changes.filter(({ change }) => change !== 'unchanged');
}

/** A line for each service or job that differs, and with `fields` one under it for each key. */
export function printChanges(changes: readonly WorkChange[], options: { fields: boolean }): void {
  for (const { kind, name, change, fields } of differing(changes)) {
    print(`  ${markOf(change)} ${kind} ${name} ${paint('dim', `(${change})`)}`);
    for (const field of options.fields ? fields : []) print(`      ${markOf(field.change)} ${describeField(field)}`);
  }
}
