import { makeIdentity } from '../certificate.js';
import { describeDiagnostic, type Diagnostic, diagnosticOf, isError, messageOf, type Outcome } from '../diagnostics.js';
import { releaseEarlyOutput } from '../early-output.js';
import { type Handshake, MAGIC_COOKIE, MAGIC_COOKIE_NAME, parseHandshake, type Protocol } from '../handshake.js';
import { PluginError, refusal } from './errors.js';
import { PluginProcess } from './plugin-process.js';
import { within } from './within.js';

const DEFAULT_TIMEOUT_MS = 15_000;
const STOP_GRACE_MS = 5000;
const EXIT_GRACE_MS = 2000;
/** A dying plugin's connection breaks just before its exit is reported, and the exit says more. */
const EXIT_REPORT_WAIT_MS = 500;

export interface StartOptions {
  args?: readonly string[];
  /** The plugin's whole environment. By default, this process's. */
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  /** The protocols to ask for. By default, all. */
  protocols?: readonly Protocol[];
  /** How long the plugin may take to start, and to answer a ping during a call. 15 s by default. */
  timeoutMs?: number;
  /** A folder in which to keep providers' schemas, so that a large one starts faster the next time. */
  schemaCache?: string;
  /** Gives up on starting. */
  signal?: AbortSignal;
  /** Gets each line that the plugin logs. */
  onLog?(line: string): void;
  /** Gets the warnings of calls that return no diagnostics. */
  onWarning?(warning: Diagnostic): void;
}

export interface CallOptions {
  /** Asks the whole plugin to stop, and kills it if the call has not ended 5 s later. */
  signal?: AbortSignal;
}

/** The connection is broken, or what came over it makes no sense. */
export class TransportError extends Error {}

/** What the supervision of a plugin needs of its connection. */
export interface Control {
  /** Settles when the plugin has answered in any way. */
  ping(): Promise<unknown>;
  stop(): Promise<unknown>;
  quit(): Promise<unknown>;
  disconnect(): void;
}

export interface Launch {
  process: PluginProcess;
  handshake: Handshake;
  /** Our half of mutual TLS. */
  identity?: { key: string; cert: string };
}

/** A supervised plugin. A call fails when the plugin crashes or hangs, or when the caller aborts it. */
export class RunningPlugin<Driver extends Control> {
  private readonly calls = new Set<(error: PluginError) => void>();
  private failure?: PluginError;
  private pinging = false;
  private closing?: Promise<void>;
  private readonly heartbeat: NodeJS.Timeout;

  constructor(
    readonly protocol: Protocol,
    readonly process: PluginProcess,
    readonly driver: Driver,
    private readonly options: StartOptions,
  ) {
    const timeoutMs = options.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    this.heartbeat = setInterval(() => void this.checkAlive(timeoutMs), Math.min(timeoutMs, 1000)).unref();
    void process.ended.then((failure) => {
      this.failure = failure;
      clearInterval(this.heartbeat);
      for (const fail of this.calls) fail(failure);
      driver.disconnect();
    });
  }

  async call<T>(work: (driver: Driver) => Promise<T>, { signal }: CallOptions = {}): Promise<T> {
    signal?.throwIfAborted();
    if (this.failure) throw this.failure;
    let fail!: (error: PluginError) => void;
    const failed = new Promise<never>((_, reject) => this.calls.add((fail = reject)));
    const result = Promise.race([(async () => work(this.driver))().catch((error) => this.explain(error)), failed]);
    const abort = (): void => {
      this.driver.stop().catch(() => {});
      void within(STOP_GRACE_MS, result).then(
        (ended) => ended || this.process.kill('did not stop when asked to, and was killed'),
      );
    };
    signal?.addEventListener('abort', abort);
    try {
      return await result;
    } finally {
      this.calls.delete(fail);
      signal?.removeEventListener('abort', abort);
    }
  }

  /** Passes warnings on, and returns the error if there is one. */
  report(diagnostics: Diagnostic[]): PluginError | undefined {
    for (const warning of diagnostics.filter((diagnostic) => !isError(diagnostic))) {
      if (this.options.onWarning) this.options.onWarning(warning);
      else this.options.onLog?.(`[WARN] ${describeDiagnostic(warning)}`);
    }
    return refusal(diagnostics);
  }

  orThrow<T>({ value, diagnostics }: Outcome<T>): T {
    const error = this.report(diagnostics);
    if (error) throw error;
    return value;
  }

  close(): Promise<void> {
    this.closing ??= (async () => {
      this.process.expectExit('has been closed');
      if (!this.failure) this.driver.quit().catch(() => {});
      if (!(await within(EXIT_GRACE_MS, this.process.ended))) this.process.kill('has been closed');
      await this.process.ended;
    })();
    return this.closing;
  }

  private async explain(error: unknown): Promise<never> {
    if (error instanceof PluginError) throw error;
    if (!(error instanceof TransportError))
      throw new PluginError(messageOf(error), { cause: error, diagnostics: [diagnosticOf(error)] });
    if (!(await within(EXIT_REPORT_WAIT_MS, this.process.ended)))
      this.process.kill(`broke off its connection (${error.message})`);
    throw await this.process.ended;
  }

  private async checkAlive(timeoutMs: number): Promise<void> {
    if (this.pinging || this.calls.size === 0) return;
    this.pinging = true;
    if (!(await within(timeoutMs, this.driver.ping())))
      this.process.kill(`gave no sign of life for ${timeoutMs / 1000} s, and was killed`);
    this.pinging = false;
  }
}

/** Starts a plugin and connects to it. If that fails, no process is left. */
export async function startPlugin<Driver extends Control>(
  path: string,
  options: StartOptions,
  spoken: readonly Protocol[],
  connect: (launch: Launch) => Promise<Driver>,
): Promise<RunningPlugin<Driver>> {
  releaseEarlyOutput();
  options.signal?.throwIfAborted();
  const protocols = spoken.filter((protocol) => options.protocols?.includes(protocol) ?? true);
  if (protocols.length === 0) throw new RangeError(`protocols must include one of ${spoken.join(', ')}`);
  const identity = protocols.some((protocol) => protocol > 4) ? makeIdentity() : undefined;
  const env = {
    ...(options.env ?? process.env),
    [MAGIC_COOKIE_NAME]: MAGIC_COOKIE,
    PLUGIN_PROTOCOL_VERSIONS: protocols.join(),
    PLUGIN_CLIENT_CERT: identity?.cert,
    PLUGIN_MULTIPLEX_GRPC: undefined,
  };
  const plugin = new PluginProcess(path, { ...options, env });

  const timeoutMs = options.timeoutMs ?? DEFAULT_TIMEOUT_MS;
  const giveUp = (): void => plugin.kill('was stopped while it started');
  options.signal?.addEventListener('abort', giveUp);
  const starting = plugin.firstLine.then(async (line) => {
    const handshake = parseHandshake(line, protocols);
    plugin.socketPath = handshake.socketPath;
    const driver = await connect({ process: plugin, handshake, identity }).catch(async (error) => {
      if (error instanceof TransportError) await within(EXIT_REPORT_WAIT_MS, plugin.ended);
      throw new Error(`could not be used: ${messageOf(error)}`);
    });
    return new RunningPlugin(handshake.protocol, plugin, driver, options);
  });
  const outcome = Promise.race([starting, plugin.ended]);
  try {
    if (!(await within(timeoutMs, outcome))) throw new Error(`did not start within ${timeoutMs / 1000} s`);
    const running = await outcome;
    if (running instanceof RunningPlugin) return running;
  } catch (error) {
    plugin.kill(messageOf(error));
  } finally {
    options.signal?.removeEventListener('abort', giveUp);
  }
  throw await plugin.ended;
}
