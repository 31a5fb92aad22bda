// A value that is given on stdin, which keeps it out of the shell's history.
import { createInterface } from 'node:readline';
import { decodeText } from '../platform/text.js';
import { warn } from './output/style.js';

export interface WantedValue {
  readonly name: string;
  /** Such as "a secret". */
  readonly what: string;
  readonly maxBytes: number;
  /** Not shown as it is typed. */
  readonly secret: boolean;
}

function ask({ name, secret }: WantedValue): Promise<string> {
  const prompt = `Value of ${name}: `;
  // Without an output, it echoes nothing.
  const output = secret ? undefined : process.stderr;
  const terminal = createInterface({ input: process.stdin, output, prompt, terminal: true });
  if (secret) process.stderr.write(prompt);
  else terminal.prompt();
  return new Promise<string>((resolve) => terminal.on('close', () => resolve('')).once('line', resolve)).finally(() => {
    terminal.close();
    if (secret) process.stderr.write('\n');
  });
}

async function readPiped({ what, maxBytes }: WantedValue): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > maxBytes + '\r\n'.length) throw new Error(`${what} may hold at most ${maxBytes / 1024} KiB`);
  }
  try {
    // `echo` ends its line, while a file of several lines, such as a key, may need its last line break.
    return decodeText(bytes, { fatal: true }).replace(/^([^\r\n]*)\r?\n$/, '$1');
  } catch (cause) {
    throw new Error(`${what} must be UTF-8 text; encode binary data, as with base64`, { cause });
  }
}

export async function readValue(wanted: WantedValue): Promise<string> {
  const value = await (process.stdin.isTTY ? ask(wanted) : readPiped(wanted));
  if (value === '') throw new Error(`the value of ${wanted.name} is empty, so nothing was changed. Give it on stdin.`);
  const isOneLine = !value.trim().includes('\n');
  if (isOneLine && value !== value.trim()) warn('the value has spaces or empty lines around it, which are kept');
  return value;
}
