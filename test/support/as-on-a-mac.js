// For `node --import`. The process believes that it is on macOS, and ends at once if it reaches for what only Linux has.
import childProcess from 'node:child_process';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

/** Programs that a Mac has too, with the same flags. */
const PORTABLE = ['stty', 'ssh'];

function forbid(owner, names, isForbidden) {
  for (const name of names) {
    owner[name] = new Proxy(owner[name], {
      apply(original, self, args) {
        if (!isForbidden(String(args[0]))) return Reflect.apply(original, self, args);
        console.trace(`not on a Mac: ${name}(${args[0]})`);
        process.exit(99);
      },
    });
  }
}

Object.defineProperty(process, 'platform', { value: 'darwin' });
const isLinuxPath = (path) => /^\/(proc|sys|run)(\/|$)/.test(path);
const reading = ['access', 'open', 'readFile', 'readdir', 'readlink', 'stat', 'statfs'];
forbid(fs, [...reading, ...reading.map((name) => `${name}Sync`), 'existsSync', 'createReadStream'], isLinuxPath);
forbid(fs.promises, reading, isLinuxPath);
const starting = ['spawn', 'spawnSync', 'exec', 'execSync', 'execFile', 'execFileSync'];
forbid(childProcess, starting, (program) => !PORTABLE.includes(program));
forbid(process, ['dlopen'], () => true);
syncBuiltinESMExports();
