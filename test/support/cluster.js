// Real skep processes for a test. Everything started here is stopped, workloads included, when the test ends.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

export const ROOT = join(import.meta.dirname, '../..');
/** Stands for Docker Hub, which no test may contact. Nothing listens there. */
export const NO_REGISTRY = '127.0.0.1:1';
export const SKEP = join(ROOT, 'dist/cli/skep.js');
const UNIT_ADMIN_FILE = '/var/lib/skep-server/admin.json';

const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('SKEP_')));

/** The pids of the processes that work in this folder. Workloads outlive skep, so this is how they are found. */
export function processesIn(folder) {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .filter((pid) => {
      try {
        return `${readlinkSync(`/proc/${pid}/cwd`)}/`.startsWith(`${folder}/`);
      } catch {
        return false;
      }
    })
    .map(Number);
}

export function isAlive(pid) {
  try {
    return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

function collect(child) {
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  return output;
}

/** A temporary folder and the skep processes in it. Outside a test, pass `null` and call `close()`. */
export function sandbox(whenDone = onTestFinished) {
  // A command that finds no server in the sandbox would find that one, and act as its admin.
  if (existsSync(UNIT_ADMIN_FILE)) throw new Error('this machine runs a real skep server: test on another');
  const folder = mkdtempSync(join(tmpdir(), 'skep-test-'));
  // A root cell runs apps as nobody, who must be able to pass through.
  chmodSync(folder, 0o755);
  const children = new Set();
  const env = {
    ...inherited,
    SKEP_DEFAULT_REGISTRY: NO_REGISTRY,
    SKEP_DEFAULT_ACME_DIRECTORY: `https://${NO_REGISTRY}/`,
    SKEP_DEFAULT_PROVIDER_REGISTRY: NO_REGISTRY,
    SKEP_NODE_MIRROR: `http://${NO_REGISTRY}`,
    DOCKER_CONFIG: '',
    XDG_STATE_HOME: join(folder, 'state'),
  };

  /** Starts the command. `exited` gives `{ code, stdout, stderr }`, and `output` is what it has printed so far. */
  function start(args, { input, program = SKEP, via = [], ...options } = {}) {
    const [first, ...rest] = [...via, process.execPath, program, ...args];
    const child = spawn(first, rest, {
      cwd: folder,
      ...options,
      env: { ...env, ...options.env },
    });
    children.add(child);
    const output = collect(child);
    child.stdin.on('error', () => {}).end(input);
    const exited = once(child, 'close').then(([code, signal]) => ({ code, signal, ...output }));
    const stop = (signal = 'SIGTERM') => (child.kill(signal), exited);
    return { child, pid: child.pid, output, exited, stop };
  }

  /** Starts a long-running command and waits for its `ready` line. `restart()` runs it again, on the same port. */
  async function daemon(args, options) {
    const started = start(args, options);
    const ready = await new Promise((resolve, reject) => {
      started.child.stdout.on('data', () => {
        const line = /^ready.*\n/m.exec(started.output.stdout);
        if (line) resolve(line[0]);
      });
      started.exited.then(({ code, stderr }) => reject(new Error(`skep ${args[0]} exited with ${code}: ${stderr}`)));
    });
    const [url, routerUrl] = ready.match(/https?:\/\/[^\s)]+/g) ?? [];
    const bound = { '--listen': url, '--router-listen': routerUrl };
    const again = args.map((arg, at) => (Object.hasOwn(bound, args[at - 1]) ? new URL(bound[args[at - 1]]).host : arg));
    const dataDir = args[args.lastIndexOf('--data-dir') + 1];
    return { ...started, url, routerUrl, dataDir, restart: (...more) => daemon([...again, ...more], options) };
  }

  async function close() {
    const running = [...children].filter((child) => child.exitCode === null && child.signalCode === null);
    await Promise.all(running.map((child) => (child.kill('SIGKILL'), once(child, 'exit'))));
    for (let round = 0, left; round < 100 && (left = processesIn(folder)).length > 0; round++) {
      for (const pid of left) {
        try {
          process.kill(pid, 'SIGKILL');
        } catch {
          // It ended by itself.
        }
      }
    }
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }

  const listening = (name) => ['--listen', '127.0.0.1:0', '--data-dir', join(folder, name)];
  const devArguments = (...flags) => ['dev', ...listening('dev'), '--router-listen', '127.0.0.1:0', ...flags];
  whenDone?.(close);
  return {
    folder,
    env,
    start,
    daemon,
    close,
    /** Runs a client command to its end. It finds this sandbox's `skep dev` by itself. */
    skep: (args, options) => start(args, options).exited,
    /** A folder that any user may write to, for workloads to leave evidence in. */
    scratch(name = 'scratch') {
      mkdirSync(join(folder, name), { recursive: true });
      chmodSync(join(folder, name), 0o777);
      return join(folder, name);
    },
    devArguments,
    dev: (...flags) => daemon(devArguments(...flags)),
    server: (...flags) => daemon(['server', '--insecure', ...listening('server'), ...flags]),
    cell: (server, id, ...flags) =>
      daemon([
        'cell',
        '--insecure',
        '--server',
        server.url,
        '--id',
        id,
        '--data-dir',
        join(folder, id),
        '--stack',
        'host=host',
        ...flags,
      ]),
  };
}
