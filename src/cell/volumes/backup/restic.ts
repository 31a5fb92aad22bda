// Runs restic. It uses nothing that 0.12, as in Ubuntu 22.04, lacks.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import type { RepositoryAccess } from '../../../api/backups/repository.js';
import type { Clock } from '../../../platform/clock.js';
import { splitLines } from '../../../platform/lines.js';
import { retry } from '../../../platform/retry.js';
import { findProgram, searchPath } from '../../programs.js';
import { nested, onAbort } from '../../waiting.js';

const INHERITED = /^(HOME|SSH_AUTH_SOCK|SSL_CERT_(FILE|DIR)|(HTTPS?|NO)_PROXY)$/i;
/** restic tries a storage that does not answer for a quarter of an hour. */
const ANSWER_MS = 20_000;
/** After SIGINT, for restic to take its lock away. */
const CLEAN_UP_MS = 10_000;
const KEPT_CHARACTERS = 4000;
const LOCKED = /repository is already locked/;
const STACK_FRAME = /^\S+\n\t.+:\d+$/gm;

/** The repository cannot be opened from this machine. */
export class Unreachable extends Error {}
export class WrongPassword extends Error {}
export class NoRepository extends Unreachable {}
class Locked extends Error {}

interface Lock {
  time: string;
  hostname: string;
  exclusive: boolean;
}

export interface Surroundings {
  clock: Clock;
  /** For restic's cache. Without one it keeps none. */
  cacheFolder?: string;
}

export interface Run {
  signal: AbortSignal;
  cwd?: string;
  input?: string;
  /** Otherwise it leaves the CPU to the workloads. */
  isUrgent?: boolean;
  /** Takes the output, which is otherwise the result. */
  read?(stdout: Readable): Promise<void>;
  /** How long to wait for a lock that another restic holds, and whom to tell. */
  lock?: { patienceMs: number; waiting?(): void };
}

export class Restic {
  constructor(
    readonly access: RepositoryAccess,
    private readonly around: Surroundings,
  ) {}

  /** Resolves to the repository's id, which must be the expected one. */
  async open(signal: AbortSignal): Promise<string> {
    const { location, id: expected } = this.access;
    const anew = 'To begin a new one there, unset backup.repository and set it again.';
    const said = await this.ask(['cat', 'config', '--no-lock'], signal).catch((error: unknown) => {
      if (!(error instanceof NoRepository) || !expected) throw error;
      throw new Unreachable(
        `this cell does not find the repository that was at ${location}: ${error.message}. If it is on a disk that is not mounted, mount that. ${anew}`,
      );
    });
    const { id } = JSON.parse(said) as { id: string };
    if (expected && id !== expected) throw new Unreachable(`this cell sees another repository at ${location}. ${anew}`);
    return id;
  }

  /** For a command that should answer at once. It keeps its share of the CPU, or a busy cell would miss the limit. */
  ask(args: readonly string[], signal: AbortSignal, limitMs = ANSWER_MS): Promise<string> {
    return nested(signal, async (limit) => {
      const late = new Unreachable(`${this.access.location} did not answer within ${limitMs / 1000} s`);
      const cancel = this.around.clock.after(limitMs, () => limit.abort(late));
      return this.#once(args, { signal: limit.signal, isUrgent: true }).finally(cancel);
    });
  }

  run(args: readonly string[], run: Run): Promise<string> {
    const { signal, lock } = run;
    const attempt = (): Promise<string> =>
      this.#once(args, run).catch(async (error: unknown) => {
        if (error instanceof Locked) await this.#unlock(signal);
        throw error;
      });
    return retry(attempt, {
      clock: this.around.clock,
      signal,
      pauses: { firstMs: 200, longestMs: 20_000 },
      shouldRetry(error, { attempts, pausedMs }) {
        if (error instanceof Locked && attempts > 1) lock?.waiting?.();
        return error instanceof Locked && pausedMs <= (lock?.patienceMs ?? 0);
      },
    });
  }

  /**
   * By itself restic removes only the locks of dead processes on this machine, and those not renewed for half an hour.
   * It cannot remove one chosen lock. But beside an exclusive lock nobody holds any other, so then all may go.
   */
  async #unlock(signal: AbortSignal): Promise<void> {
    const isAbandoned = await this.#isLockedByRemovedCell(signal).catch(() => false);
    await this.#once(isAbandoned ? ['unlock', '--remove-all'] : ['unlock'], { signal });
  }

  async #isLockedByRemovedCell(signal: AbortSignal): Promise<boolean> {
    const { removed = [] } = this.access;
    if (removed.length === 0) return false;
    const ids = (await this.ask(['list', 'locks', '--no-lock'], signal)).match(/^[0-9a-f]{64}$/gm) ?? [];
    let isExclusive = false;
    for (const id of ids) {
      const lock = JSON.parse(await this.ask(['cat', 'lock', id, '--no-lock'], signal)) as Lock;
      const isOwner = ({ cellId, at }: (typeof removed)[number]): boolean =>
        cellId === lock.hostname && Date.parse(lock.time) < Date.parse(at);
      if (!removed.some(isOwner)) return false;
      isExclusive ||= lock.exclusive;
    }
    return isExclusive;
  }

  async #once(args: readonly string[], { signal, cwd = '/', input, read, isUrgent }: Run): Promise<string> {
    signal.throwIfAborted();
    const [program, ...words] = this.#command(args, isUrgent);
    // In a session of its own, so that ssh finds no terminal to ask on.
    const child = spawn(program!, words, { cwd, env: this.#environment(), detached: true });
    let [said, output, cancelKill] = ['', '', (): void => {}];
    child.stderr.on('data', (data: Buffer) => (said = (said + data.toString()).slice(-KEPT_CHARACTERS)));
    child.stdin.on('error', () => {}).end(input);
    const stop = (): void => {
      child.kill('SIGINT');
      cancelKill();
      cancelKill = this.around.clock.after(CLEAN_UP_MS, () => child.kill('SIGKILL'));
    };
    const unlink = onAbort(signal, stop);
    const keep = async (stdout: Readable): Promise<void> => {
      for await (const line of splitLines(stdout)) output += `${line}\n`;
    };
    const reading = (read ?? keep)(child.stdout);
    reading.catch(stop);
    try {
      const [[status]] = (await Promise.all([once(child, 'close'), reading.catch(() => {})])) as [[number], void];
      if (signal.aborted && signal.reason instanceof Unreachable && this.#gist(said))
        throw new Unreachable(`${signal.reason.message}: ${this.#gist(said)}`);
      signal.throwIfAborted();
      await reading;
      if (status !== 0) throw this.#faultOf(said, child.signalCode ?? status);
      return output;
    } finally {
      unlink();
      cancelKill();
    }
  }

  #command(args: readonly string[], isUrgent = false): string[] {
    const [restic, setpriv] = [findProgram('restic', searchPath()), findProgram('setpriv', searchPath())];
    const { location, env } = this.access;
    if (!restic) throw new Unreachable('restic is not installed on this machine. Run `apt-get install restic` there.');
    // Without keys, restic would ask a cloud's metadata address for some.
    const lacking = ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'].filter((name) => !env[name]);
    if (location.startsWith('s3:') && lacking.length > 0)
      throw new Error(`S3 needs the setting ${lacking.map((name) => `backup.env.${name}`).join(' and ')}`);
    const { cacheFolder } = this.around;
    // It ends with the cell.
    const nice = isUrgent ? undefined : findProgram('nice', searchPath());
    const before = [...(setpriv ? [setpriv, '--pdeathsig', 'INT'] : []), ...(nice ? [nice] : [])];
    return [
      ...before,
      restic,
      ...(cacheFolder ? ['--cache-dir', cacheFolder, '--cleanup-cache'] : ['--no-cache']),
      ...args,
    ];
  }

  #environment(): NodeJS.ProcessEnv {
    const { location, password, env } = this.access;
    const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name)));
    const own = { RESTIC_REPOSITORY: location, RESTIC_PASSWORD: password, RESTIC_PROGRESS_FPS: '1', TZ: 'UTC' };
    return { ...inherited, PATH: searchPath(), ...env, ...own };
  }

  #faultOf(said: string, ending: number | string): Error {
    if (/wrong password or no key found/.test(said))
      return new WrongPassword(`backup.password does not open the repository at ${this.access.location}`);
    const gist = this.#gist(said) || `restic ended with ${ending}`;
    if (LOCKED.test(said)) return new Locked(gist);
    if (/Is there a repository at|repository does not exist/.test(said)) return new NoRepository(gist);
    return /unable to open repo|unable to start the sftp/.test(said) ? new Unreachable(gist) : new Error(gist);
  }

  /** The last things that restic said, without its advice, in one line that holds no secret. */
  #gist(said: string): string {
    const { location, password, env } = this.access;
    const lines = said
      .replaceAll(/\p{Cc}\[\w*K/gu, '')
      .replaceAll(STACK_FRAME, '')
      .split(/[\r\n]+/)
      .map((line) => messageIn(line.trim()).replace(/^(Fatal: |subprocess |ignoring error for )+/, ''))
      .filter(
        (line) =>
          line &&
          line !== location &&
          !/^(Is there a repo|the `unlock`|signal interrupt|storage ID|There were \d+ errors)/.test(line),
      );
    const gist = [...new Set(lines)].slice(-3).join('; ');
    const secrets = [
      password,
      ...Object.entries(env).flatMap(([name, value]) => (/SECRET|TOKEN|PASS/.test(name) ? value : [])),
    ];
    return secrets
      .reduce((text, secret) => (secret.length > 7 ? text.replaceAll(secret, '***') : text), gist)
      .replace(/\.$/, '');
  }
}

/** Under --json, newer versions give their errors as JSON too. */
function messageIn(line: string): string {
  const [, quoted] = /^\{.*"message":("(?:[^"\\]|\\.)*")/.exec(line) ?? [];
  return quoted ? (JSON.parse(quoted) as string).split('\n')[0]! : line;
}
