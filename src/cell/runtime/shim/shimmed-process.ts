import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { peek } from '../../../platform/files.js';
import { deferred } from '../../waiting.js';
import { CellFault, type Exit, type OutputSink, type Process } from '../runtime.js';
import { isShell, parseStat, type ProcessStat, send, statOf } from './proc.js';
import { hasRelay } from './relay.js';
import { SHIM_NAME } from './shim.js';
import { type Pumped, Spool } from './spool.js';

/** Counted in checks rather than time, so that a frozen machine gives up on nothing. */
const CHECKS_TO_START = 15;

/** A process as its shim's files show it. It is the same whether this run of the cell started it or an earlier one. */
export class ShimmedProcess implements Process {
  exit: Exit | undefined;
  /** Its process group, once that has had a signal. */
  signalledGroup: number | undefined;
  /** The shim has written all that it ever will. */
  written = false;

  readonly #started = deferred();
  readonly #exited = deferred<Exit>();
  readonly #drained = deferred();
  readonly started = this.#started.promise;
  readonly exited = this.#exited.promise;
  readonly drained = this.#drained.promise;

  readonly #stateFile: string;
  readonly #spools: Spool[];
  #stat: ProcessStat | undefined;
  #checksUnstarted = 0;
  #pumping: NodeJS.Immediate | undefined;
  #refusal: Promise<void> | undefined;
  #closed = false;

  constructor(
    protected readonly files: string,
    private readonly output: OutputSink,
    private readonly launch?: () => void,
  ) {
    this.#stateFile = `${files}~state`;
    const [folder, name] = [dirname(files), basename(files)];
    this.#spools = [new Spool(folder, name, 'stdout', output), new Spool(folder, name, 'stderr', output)];
  }

  /** A caller waits for output that the shim may have yet to write. */
  get isAwaited(): boolean {
    return !this.written && (this.output.isAwaited?.() ?? false);
  }

  hasRelay(): boolean {
    return hasRelay(this.files);
  }

  signal(signal: NodeJS.Signals, to: 'group' | 'process' = 'group'): void {
    if (this.#closed || !this.#stat || !this.#isAlive()) return;
    const pid = this.leader(this.#stat.pid);
    if (pid === undefined) return;
    if (to === 'process' && !isShell(pid)) return void send(pid, signal);
    this.signalledGroup = pid;
    // For a moment after its start it has no group of its own yet.
    if (!send(-pid, signal)) send(pid, signal);
  }

  readState(): void {
    if (this.#closed || this.written) return;
    for (const line of peek(this.#stateFile).split('\n').slice(0, -1)) {
      if (line.startsWith('start ')) {
        this.#stat ??= parseStat(line.slice('start '.length));
        if (this.hasStarted()) this.#started.resolve();
      } else if (line.startsWith('exit ')) {
        this.#end({ status: Number(line.slice('exit '.length)) });
      } else if (line === 'done') {
        this.abandon();
      }
    }
  }

  readOutput(): void {
    if (!this.#closed) this.#pumping ??= setImmediate(() => this.#pump());
  }

  /** The safety net: for a missed notice, a launch that was lost, and a shim that was killed. */
  check(): void {
    const lost = !this.exit && this.#stat && !this.#isAlive() && !this.#hasShim();
    this.readState();
    this.readOutput();
    if (lost) this.#end({});
    if (this.#stat || this.exit) return;
    if (++this.#checksUnstarted > CHECKS_TO_START) this.abandon();
    else if (!existsSync(this.#stateFile)) this.launch?.();
  }

  /** Expects nothing more of the shim, and delivers the output that there is. */
  abandon(): void {
    this.#end({});
    this.written = true;
    this.readOutput();
  }

  /** Abandons it, and tells a caller who waits for the rest. */
  cutOff(): void {
    this.readState();
    if (this.isAwaited) this.output.lost('cut off');
    this.abandon();
  }

  close(): void {
    this.#closed = true;
    clearImmediate(this.#pumping);
  }

  /** This and the next three are for a shim whose child only stands in for the process, as runc does. */
  protected hasStarted(): boolean {
    return true;
  }

  protected whyNotStarted(): string {
    return 'its shim did not start it: is the disk or the process table full?';
  }

  /** Whose group gets signals. */
  protected leader(shimChild: number): number | undefined {
    return shimChild;
  }

  protected explain(exit: Exit): Exit {
    return exit;
  }

  #end(exit: Exit): void {
    if (this.exit) return;
    if (this.#stat && this.hasStarted()) this.#started.resolve();
    else this.#started.reject(new (this.#stat ? Error : CellFault)(this.whyNotStarted()));
    this.#exited.resolve((this.exit = this.explain(exit)));
  }

  #pump(): void {
    this.#pumping = undefined;
    let pumped: Pumped[] = [];
    try {
      const files = readdirSync(dirname(this.files));
      pumped = this.#spools.map((spool) => spool.pump(files));
    } catch {
      // The cursor has not moved, so the next check tries again, unless this was the last look.
      if (this.written) this.output.lost('cut off');
    }
    const refusal = pumped.find((each) => each instanceof Promise);
    if (pumped.includes('some')) this.readOutput();
    else if (refusal) this.#resumeAfter(refusal);
    else if (this.written) this.#drained.resolve();
  }

  #resumeAfter(refusal: Promise<void>): void {
    if (refusal !== this.#refusal) void refusal.then(() => this.readOutput());
    this.#refusal = refusal;
  }

  #isAlive(): boolean {
    const now = this.exit ? undefined : statOf(this.#stat!.pid);
    return now !== undefined && !now.zombie && now.startTicks === this.#stat!.startTicks;
  }

  #hasShim(): boolean {
    return peek(`/proc/${this.#stat!.parent}/cmdline`).includes(SHIM_NAME);
  }
}
