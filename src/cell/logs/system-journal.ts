// Hands each line of output to systemd's journal, with its labels as fields. Fields need a datagram on a Unix socket,
// which Node cannot send. Perl can, and every Debian or Ubuntu machine has it.
import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { statSync } from 'node:fs';
import type { Readable, Writable } from 'node:stream';
import { asBytes, Masker } from '../../api/log-masking.js';
import { LineSearch } from '../../api/log-search.js';
import type { LogOutput } from '../../api/logs.js';
import type { Clock } from '../../platform/clock.js';
import type { Logger } from '../../platform/logger.js';
import { needProgram } from '../programs.js';
import type { ContainerLog } from './container-log.js';
import type { Entry, LogIdentity } from './segment.js';

const JOURNAL_SOCKET = '/run/systemd/journal/socket';
const MAX_QUEUED_BYTES = 8 * 2 ** 20;
const PAUSE_MS = 5000;
const PRIORITIES = { stdout: 6, stderr: 6, system: 5 };

/** An empty line ends an entry. */
const RELAY = `use Socket; $/ = "\\n\\n"; socket(my $s, AF_UNIX, SOCK_DGRAM, 0) or die "$!\\n"; my $to = pack_sockaddr_un(shift);
while (<STDIN>) { chop; send($s, $_, 0, $to) or $!{EMSGSIZE} or die "$!\\n" }`;

/** It never holds a workload up: what the journal does not take in time is left out of it, and stays in `skep logs`. */
export class SystemJournal {
  readonly #perl = needProgram('perl', 'perl-base');
  readonly #socket: string;
  #relay: ChildProcessByStdio<Writable, null, Readable> | undefined;
  #startedAtMs = -Infinity;
  #warnedAtMs = -Infinity;

  constructor(private readonly parts: { socket?: string; cellId: string; clock: Clock; logger: Logger }) {
    this.#socket = parts.socket ?? JOURNAL_SOCKET;
    if (!statSync(this.#socket, { throwIfNoEntry: false })?.isSocket())
      throw new Error(`--journal needs systemd's journal, and ${this.#socket} is not its socket.`);
  }

  copyOf({ id, logGuid, subject }: LogIdentity, secrets: readonly string[]): ContainerLog['copy'] {
    const [app, name] = logGuid.includes('/') ? logGuid.split('/') : [];
    const labels = Object.entries({
      SYSLOG_IDENTIFIER: logGuid || 'skep-work',
      SKEP_APP: app,
      SKEP_NAME: name,
      SKEP_INDEX: subject.kind === 'instance' ? subject.index : undefined,
      SKEP_GUID: subject.kind === 'instance' ? subject.processGuid : subject.taskGuid,
      SKEP_CONTAINER: id,
      SKEP_CELL: this.parts.cellId,
    });
    const fixed = labels.map(([field, value]) => (value || value === 0 ? fieldOf(field, value) : '')).join('');
    const hidden = secrets.map(asBytes);
    const [lines, maskers] = [new LineSearch(() => true), new Map<Entry['stream'], { masker: Masker; last: Entry }>()];
    const send = ({ data, stream, source }: LogOutput): void => {
      const head = `${fixed}${fieldOf('SKEP_SOURCE', source)}SKEP_STREAM=${stream}\nPRIORITY=${PRIORITIES[stream]}\n`;
      const texts = atob(data).replace(/\n$/, '').split('\n');
      this.#send(texts.map((text) => `${head}MESSAGE=${text}\n\n`).join(''));
    };
    const pass = (entry: Entry, bytes: Buffer): void => {
      const whole = lines.take({ ...entry, kind: 'output', containerId: id, logGuid, data: bytes.toString('base64') });
      if (whole) send(whole);
    };
    return {
      write(entry) {
        const masker =
          maskers.get(entry.stream)?.masker ??
          new Masker(() => hidden, entry.position === 1 ? Buffer.alloc(0) : undefined);
        maskers.set(entry.stream, { masker, last: entry });
        pass(entry, masker.take(Buffer.from(entry.data, 'base64')));
      },
      end() {
        for (const { masker, last } of maskers.values()) pass(last, masker.flush());
        for (let rest; (rest = lines.takeUnfinished());) send(rest);
      },
    };
  }

  close(): void {
    this.#startedAtMs = Infinity;
    this.#relay?.stdin.end();
    this.#relay?.unref();
  }

  #send(entries: string): void {
    const relay = this.#relay ?? this.#start();
    if (relay && relay.stdin.writableLength < MAX_QUEUED_BYTES) relay.stdin.write(entries, 'latin1');
    else if (relay) this.#warn('it takes them too slowly');
  }

  #start(): ChildProcessByStdio<Writable, null, Readable> | undefined {
    const nowMs = this.parts.clock.monotonicMs();
    if (nowMs - this.#startedAtMs < PAUSE_MS) return undefined;
    this.#startedAtMs = nowMs;
    const relay = spawn(this.#perl, ['-e', RELAY, '--', this.#socket], {
      cwd: '/',
      env: {},
      stdio: ['pipe', 'ignore', 'pipe'],
    });
    relay.stdin.on('error', () => {});
    relay.stderr.on('data', (cause: Buffer) => this.#warn(cause.toString().trim()));
    relay.on('error', (error) => this.#warn(error.message)).on('close', () => (this.#relay = undefined));
    return (this.#relay = relay);
  }

  #warn(cause: string): void {
    const { clock, logger } = this.parts;
    if (clock.monotonicMs() - this.#warnedAtMs < 60_000) return;
    this.#warnedAtMs = clock.monotonicMs();
    logger.warn({ cause }, 'lines of workloads are missing from the journal');
  }
}

/** A newline in a value would begin a field of the workload's choosing. */
function fieldOf(field: string, value: string | number): string {
  return `${field}=${asBytes(String(value)).replaceAll('\n', ' ')}\n`;
}
