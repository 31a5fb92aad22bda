import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** The lines that workloads have appended to a file. */
export const linesOf = (path) => (existsSync(path) ? readFileSync(path, 'utf8').split('\n').filter(Boolean) : []);
export const pidsIn = (path) => linesOf(path).map(Number);

/** A script that records its pid and stays. */
export const sleeper = (path, seconds = 600) => `echo $$ >> ${path}; exec sleep ${seconds}`;

/** A script that records that it began, waits for `open()`, then prints a line and exits with 7. */
export function gatedScript(folder, name) {
  const [starts, gate] = [join(folder, `${name}.starts`), join(folder, `${name}.gate`)];
  return {
    script: `echo $$ >> ${starts}; echo before; until [ -e ${gate} ]; do sleep 0.02; done; echo after; exit 7`,
    starts: () => pidsIn(starts),
    open: () => writeFileSync(gate, ''),
  };
}
