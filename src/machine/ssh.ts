// Runs scripts as root on another machine, through the user's own `ssh`, with their configuration and agent.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { causeOf } from '../platform/errors.js';
import { splitLines } from '../platform/lines.js';
import { quote } from '../platform/shell-quote.js';

/** The status with which ssh itself fails. */
const SSH_FAILED = 255;
/** Before each line of a script's output, which a login script's chatter would otherwise be taken for. */
const BEGIN = '--skep--';
const KEPT_LINES = 200;

export interface Running {
  /** The one way for a secret, which on a command line anyone could read. */
  readonly input?: Readable | string;
  readonly onLine?: (line: string) => void;
}

interface Ending {
  readonly code: number | null;
  readonly lines: string[];
  readonly errors: string;
}

export function checkDestination(destination: string): void {
  // ssh would take `root@a,root@b` for the user `root@a,root` on `b`.
  if (destination.includes(',')) throw new Error(`"${destination}": separate machines with spaces, not commas`);
  if (!/^[\w[][^\s'"`$;&|<>]*$/.test(destination) || /^[^:[]*:\d+$/.test(destination)) {
    throw new Error(`"${destination}" is not a machine. Write USER@HOST, or with a port ssh://USER@HOST:PORT.`);
  }
}

export class Ssh {
  // Not the system's folder for such files, whose path on a Mac leaves too little room for a socket's name.
  readonly #folder = mkdtempSync('/tmp/skep-ssh-');
  #asRoot = '';
  #password = '';

  constructor(readonly destination: string) {}

  /** Logs in, and finds a way to be root. */
  async open(askPassword: () => Promise<string | undefined>): Promise<void> {
    const [user, sudo] = await this.run(
      'id -u; if command -v sudo >/dev/null; then sudo -n true && echo free || echo asks; fi',
    );
    if (user === '0') return;
    const advice = 'Log in as root, or as a user with sudo.';
    if (sudo === undefined) throw new Error(`${this.destination} is not root, and has no sudo. ${advice}`);
    if (sudo === 'free') return void (this.#asRoot = 'sudo -n ');
    const password = await askPassword();
    if (password === undefined) {
      throw new Error(`sudo on ${this.destination} wants a password: run this on a terminal, or log in as root`);
    }
    // With -k it asks every time, so the password is never left for the script to read.
    [this.#asRoot, this.#password] = ["sudo -k -S -p '' ", `${password}\n`];
    const { code, errors } = await this.#attempt('true', {});
    if (code !== 0) throw new Error(`sudo on ${this.destination} refused: ${errors}\n${advice}`);
  }

  /** Resolves to the last lines that the script printed. It must be one line, for the sake of any login shell. */
  async run(script: string, running: Running = {}): Promise<string[]> {
    const { code, lines, errors } = await this.#attempt(script, running);
    if (code === 0) return lines;
    const what = code === SSH_FAILED ? `ssh to ${this.destination} failed` : `on ${this.destination}`;
    throw new Error(`${what}: ${errors.replace(/^skep: /m, '') || `a command ended with status ${code}`}`);
  }

  /** What the user's configuration makes of the destination. */
  hostName(): string {
    const { stdout } = spawnSync('ssh', ['-G', '--', this.destination], { encoding: 'utf8' });
    return /^hostname (.+)$/m.exec(stdout)?.[1] ?? this.destination.replace(/^.*@/, '');
  }

  close(): void {
    spawnSync('ssh', [...this.#options(), '-O', 'exit', '--', this.destination], { stdio: 'ignore' });
    rmSync(this.#folder, { recursive: true, force: true });
  }

  /** One connection serves all the steps, so a passphrase or a hardware key is asked for once. */
  #options(): string[] {
    const shared = ['ControlMaster=auto', `ControlPath=${join(this.#folder, 'socket')}`, 'ControlPersist=120'];
    return [...shared, 'ConnectTimeout=30', 'ServerAliveInterval=15', 'RemoteCommand=none'].flatMap((it) => ['-o', it]);
  }

  async #attempt(script: string, { input = '', onLine }: Running): Promise<Ending> {
    const command = `${this.#asRoot}sh -c ${quote(`set -e; cd /; echo; echo ${BEGIN}; ${script}`)}`;
    const child = spawn('ssh', [...this.#options(), '-T', '--', this.destination, command]);
    let errors = '';
    child.stderr.on('data', (data: Buffer) => (errors = (errors + data.toString()).slice(-4000)));
    child.stdin.on('error', () => {}).write(this.#password);
    const source = typeof input === 'string' ? Readable.from([input]) : input;
    source.on('error', () => child.kill()).pipe(child.stdin);

    const lines: string[] = [];
    async function read(): Promise<void> {
      let hasBegun = false;
      for await (const line of splitLines(child.stdout)) {
        if (hasBegun && lines.push(line) > KEPT_LINES) lines.shift();
        if (hasBegun) onLine?.(line);
        hasBegun ||= line === BEGIN;
      }
    }
    try {
      const [[code]] = (await Promise.all([once(child, 'close'), read()])) as [[number | null], void];
      return { code, lines, errors: errors.trim() };
    } catch (cause) {
      throw new Error(`cannot run ssh: ${causeOf(cause)}`, { cause });
    } finally {
      source.destroy();
    }
  }
}
