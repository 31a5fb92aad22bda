import { describeFaults, type Fault, quote } from '../../manifest/faults.js';
import { NAME_PATTERN, NAME_RULE } from '../../manifest/names.js';

/** The commands of a Procfile by name, in its order. Throws unless it can read every line. */
export function readProcfile(text: string): Map<string, string> {
  const commands = new Map<string, string>();
  const faults: Fault[] = [];
  for (const [at, line] of text.split(/\r\n?|\n/).entries()) {
    if (/^\s*(#|$)/.test(line)) continue;
    const fault = (cause: string): void => void faults.push({ line: at + 1, key: '', cause });
    const [, written = '', command = ''] = /^\s*([\w-]+)\s*:(.*)$/.exec(line)?.map((part) => part.trim()) ?? [];
    const name = written.toLowerCase();
    if (command === '') fault(`${quote(line.trim())} is not of the form NAME: COMMAND, on one line`);
    else if (!NAME_PATTERN.test(name)) fault(`${quote(written)} is not a valid name: ${NAME_RULE}`);
    else if (commands.has(name)) fault(`an earlier line names ${name} too`);
    else commands.set(name, command);
  }
  if (faults.length > 0) throw new Error(describeFaults('Procfile', faults, 'written'));
  return commands;
}
