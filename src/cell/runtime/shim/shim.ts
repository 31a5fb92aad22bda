// Processes are started by one small shell, which forks a shim for each. Node would fork its whole heap every time.
// A shim needs nothing from the cell, so it outlives it. It leaves these files, named after the process:
//   NAME~state     "start" and the process's /proc/PID/stat; then "exit STATUS"; then "done" once the output is written
//   NAME~stdout~…  the output, in pieces whose names sort in order; likewise NAME~stderr~…
import { type ChildProcessByStdio, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import type { Writable } from 'node:stream';
import { quote } from '../../../platform/shell-quote.js';
import { needProgram, searchPath } from '../../programs.js';
import type { Backlog } from '../runtime.js';
import { RELAY_NAME, RELAY_SCRIPT } from './relay.js';

export const SHIM_NAME = 'skep-shim';
const DEFAULT_BACKLOG: Backlog = { mebibytes: 64, whenFull: 'drop' };

// - `shim` runs in the foreground and gets free by killing its parent: under `&` a workload would inherit SIGINT and
//   SIGQUIT as ignored.
// - With `set -C`, making the state file is the claim to start the process, so a repeated launch starts nothing.
// - Output goes through pipes, since `echo >/dev/stderr` would empty a file. A relay is a process of its own, so it
//   runs on if the shim is killed. Starting a new shell costs as much as the rest of a relay, so only one that may
//   wait gets its own, under the name by which `hasRelay` finds it.
const FUNCTIONS = `
set -C
relay() {
  [ "$4" = drop ] || SCRIPT=${quote(RELAY_SCRIPT)} exec /bin/sh -c 'eval "$SCRIPT"' ${RELAY_NAME} "$@"
  ${RELAY_SCRIPT}
}
announce() {
  read -r stat </proc/self/stat && echo "start $stat" >&3
}
shim() {
  kill -9 "$parent"
  exec </dev/null 3>"$1~state"
  {
    { (announce && workload 2>&4 3>&- 4>&-); echo "exit $?" >&3; } | relay "$1" stdout "$2" "$3" >/dev/null 4>&-
  } 4>&1 | relay "$1" stderr "$2" "$3"
  echo done >&3
}
launch() {
  cd -P /proc/self && parent=\${PWD##*/} && cd / && (shim "$@")
  exit
}
`;

/** Names that dash or bash keep for themselves, or cannot hold at all, are set by `env`. */
export function shellCanExport(name: string): boolean {
  return /^[A-Za-z_]\w*$/.test(name) && !/^(_|OPTIND|E?UID|PPID|SHELLOPTS|BASH\w*|GROUPS|RANDOM|LINENO)$/.test(name);
}

export class Launcher {
  /** Gives a workload a session and a process group of its own. */
  readonly setsid = needProgram('setsid', 'util-linux');
  #shell: ChildProcessByStdio<Writable, null, null> | undefined;

  /** `prelude` is shell that puts the launcher where its shims are to be. */
  constructor(private readonly prelude = '') {
    needProgram('dd', 'coreutils');
  }

  /** `files` is the path of the shim's files up to the first `~`, and `workload` a script that ends in `exec`. */
  launch(files: string, workload: string, { mebibytes, whenFull } = DEFAULT_BACKLOG): void {
    const script = `(workload() {\n${workload}\n}\nlaunch ${quote(files)} ${mebibytes} ${whenFull})\n`;
    (this.#shell ??= this.#startShell()).stdin.write(script);
  }

  close(): void {
    this.#shell?.stdin.end();
  }

  #startShell(): ChildProcessByStdio<Writable, null, null> {
    const shell = spawn('/bin/sh', ['-s', SHIM_NAME], {
      cwd: '/',
      env: { PATH: searchPath() },
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    // Launches that it took with it are repeated by those who wait for them.
    const gone = (): void => {
      if (this.#shell === shell) this.#shell = undefined;
    };
    shell.on('error', gone).on('exit', gone).unref();
    (shell.stdin as Socket).on('error', gone).unref().write(`${this.prelude}\n${FUNCTIONS}`);
    return shell;
  }
}
