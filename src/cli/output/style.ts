import { styleText } from 'node:util';

export type Colour = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'blue' | 'magenta' | 'cyan';

/** Coloured only on a terminal, and not if the user has asked for no colours. */
export function paint(colour: Colour, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return stream.isTTY && stream.hasColors() ? styleText(colour, text, { validateStream: false }) : text;
}

/** Text from a workload, made fit to stand inside one of skep's own lines. */
export function printable(text: string): string {
  // eslint-disable-next-line no-control-regex
  return text.replace(/\x1b\[[0-9;]*m/g, '').replace(/[^\P{Cc}\t]/gu, ' ');
}

export function print(line = ''): void {
  process.stdout.write(`${line}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

/** One of skep's own lines, where stdout belongs to a workload or a listing. */
export function note(line: string): void {
  process.stderr.write(`${paint('dim', `skep: ${line}`, process.stderr)}\n`);
}

export function warn(message: string): void {
  process.stderr.write(`skep: warning: ${message}\n`);
}
