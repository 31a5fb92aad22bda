import { mkdir } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import type { ProviderSetup } from '../../core/apps/resources/records.js';
import { messageOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';
import type { Diagnostic } from '../../plugin/diagnostics.js';
import { findPlugins, type FoundPlugin } from '../../plugin/host/discovery.js';
import type { Config } from '../../plugin/host/hosted-plugin.js';
import type { ResourceState } from '../../plugin/host/state.js';
import { UNKNOWN } from '../../plugin/values/value.js';
import type { ProviderPackages } from '../providers/packages.js';
import type { Program } from './host/calls.js';
import { HostProcess } from './host/host-process.js';
import { remoteProvider, type RemoteProvider } from './host/remote-provider.js';
import type { PluginOptions } from './plugin-options.js';
import { Turns } from './turns.js';

/** As long as Terraform waits. */
const START_LIMIT_MS = 60_000;
/** A large provider keeps a core busy for seconds as it starts, and the server needs some of the machine too. */
const starts = new Turns(Math.ceil(availableParallelism() / 2), 10_000);
/** The rest of the server's environment may hold its own secrets, such as the database's password. */
const INHERITED = /^(PATH|HOME|USER|TMPDIR|TZ|LANG|LC_\w+|XDG_\w+|SSL_CERT_(FILE|DIR)|(HTTPS?|NO)_PROXY)$/i;

/** No plugin of that name is in the server's folders, or none of that version. */
export class MissingPlugin extends Error {
  constructor(
    message: string,
    readonly isOnlyVersion = false,
  ) {
    super(message);
  }
}

export interface StartedProvider {
  readonly provider: RemoteProvider;
  readonly version?: string;
}

const keyOf = (setup: ProviderSetup): string =>
  JSON.stringify(setup, (_, value: unknown) => (value === UNKNOWN ? { unknown: true } : value));

function cached<Value>(cache: Map<string, Value>, key: string, make: () => Value): Value {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key)!;
}

/** The plugin processes of one plan, deploy or delete. No other shares them, so none waits for another's provider. */
export class Plugins {
  readonly #providers = new Map<string, Promise<StartedProvider>>();
  readonly #configured = new Map<string, Promise<void>>();
  #process: HostProcess | undefined;
  /** Takes out of a plugin's log what it must not show. */
  mask = (line: string): string => line;

  constructor(
    private readonly options: PluginOptions | undefined,
    private readonly app: string,
    private readonly logger: Logger,
    private readonly signal: AbortSignal,
    private readonly packages?: ProviderPackages,
  ) {}

  /** Why they were stopped, if they have been. */
  get stopCause(): string | undefined {
    return this.signal.aborted ? messageOf(this.signal.reason) : undefined;
  }

  /** Not yet configured, which is enough for its schemas and for validation. */
  started(setup: ProviderSetup): Promise<StartedProvider> {
    return cached(this.#providers, keyOf(setup), async () => {
      const { path, version } = await this.#programOf(setup);
      const program = await this.#launchOf(path);
      return {
        provider: await starts.take(this.signal, () => remoteProvider(this.#host, program, this.signal)),
        version,
      };
    });
  }

  async configured(setup: ProviderSetup): Promise<StartedProvider> {
    const started = await this.started(setup);
    await cached(this.#configured, keyOf(setup), () => started.provider.configure(setup.config));
    return started;
  }

  async validateProvisioner(name: string, config: Config): Promise<Diagnostic[]> {
    const program = await this.#launchOf((await this.#find('provisioner', name)).path);
    return this.#host.call({ signal: this.signal }, 'validateProvisioner', program, config);
  }

  async provision(name: string, config: Config, state: ResourceState, onOutput: (line: string) => void): Promise<void> {
    const program = await this.#launchOf((await this.#find('provisioner', name)).path);
    return this.#host.call({ signal: this.signal, onOutput }, 'provision', program, config, state);
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#providers.values());
    await this.#process?.close();
  }

  get #host(): HostProcess {
    return (this.#process ??= new HostProcess((plugin, line, level) => {
      const message = level === 'warn' ? 'a plugin has failed' : 'a plugin has logged';
      this.logger[level]({ app: this.app, plugin, line: this.mask(line) }, message);
    }));
  }

  async #programOf({ name, constraint, package: pin }: ProviderSetup): Promise<Pick<FoundPlugin, 'path' | 'version'>> {
    if (!pin || !this.packages) return this.#find('provider', name, constraint);
    return { path: await this.packages.programOf(pin, this.signal), version: pin.version };
  }

  async #find(kind: FoundPlugin['kind'], name: string, version?: string): Promise<FoundPlugin> {
    const folders = this.options?.folders ?? [];
    const file = `terraform-${kind}-${name}`;
    const advice =
      kind === 'provider'
        ? `. To have it fetched, give it a source: providers: { ${name}: { source: NAMESPACE/${name} } }`
        : '';
    if (folders.length === 0)
      throw new MissingPlugin(`needs ${file}, but the server was started without --plugin-dir${advice}`);
    const all = await findPlugins(folders, { kind, name });
    if (all.length === 0)
      throw new MissingPlugin(`needs ${file}, which is not in the server's ${folders.join(' or ')}${advice}`);
    const [found] = await findPlugins(folders, { kind, name, version }).catch((error: Error) => {
      throw new MissingPlugin(error.message, true);
    });
    if (found) return found;
    const versions = new Set(all.map((plugin) => plugin.version ?? 'one without a version'));
    throw new MissingPlugin(`no ${file} fits "${version}"; the server has ${[...versions].join(', ')}`, true);
  }

  async #launchOf(path: string): Promise<Program> {
    const { workFolder } = this.options!;
    const cwd = join(workFolder, this.app);
    await mkdir(cwd, { recursive: true, mode: 0o700 });
    const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
    return {
      path,
      cwd,
      // Left alone, a Go provider writes a trace of all that it does.
      env: { ...Object.fromEntries(inherited), CHECKPOINT_DISABLE: '1', TF_LOG_SDK: 'warn' },
      timeoutMs: START_LIMIT_MS,
      schemaCache: join(workFolder, '.schemas'),
    };
  }
}
