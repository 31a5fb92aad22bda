import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { ProviderSetup } from '../../core/apps/resources/records.js';
import type { Logger } from '../../platform/logger.js';
import {
  findPlugins,
  type FoundPlugin,
  type HostedProvider,
  type HostedProvisioner,
  type StartOptions,
  startProvider,
  startProvisioner,
  UNKNOWN,
} from '../../plugin/index.js';
import type { ProviderPackages } from '../providers/packages.js';
import type { PluginOptions } from './plugin-options.js';

/** Of any call but an apply. */
const QUESTION_LIMIT_MS = 5 * 60_000;
const CHANGE_LIMIT_MS = 2 * 60 * 60_000;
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
  readonly provider: HostedProvider;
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
  /** Node may collect a timeout that only `AbortSignal.any` refers to. */
  readonly #limits: AbortSignal[] = [];

  constructor(
    private readonly options: PluginOptions | undefined,
    private readonly app: string,
    private readonly logger: Logger,
    private readonly signal: AbortSignal,
    private readonly packages?: ProviderPackages,
  ) {}

  /** The options of a call that changes nothing. */
  asking(): { signal: AbortSignal } {
    return this.#within(QUESTION_LIMIT_MS);
  }

  changing(): { signal: AbortSignal } {
    return this.#within(CHANGE_LIMIT_MS);
  }

  /** Not yet configured, which is enough for its schemas and for validation. */
  started(setup: ProviderSetup): Promise<StartedProvider> {
    return cached(this.#providers, keyOf(setup), async () => {
      const { path, version } = await this.#programOf(setup);
      return { provider: await startProvider(path, await this.#startOptions(setup.name)), version };
    });
  }

  async configured(setup: ProviderSetup): Promise<StartedProvider> {
    const started = await this.started(setup);
    await cached(this.#configured, keyOf(setup), () => started.provider.configure(setup.config, this.asking()));
    return started;
  }

  async withProvisioner<Result>(
    name: string,
    use: (provisioner: HostedProvisioner) => Promise<Result>,
  ): Promise<Result> {
    const { path } = await this.#find('provisioner', name);
    const provisioner = await startProvisioner(path, await this.#startOptions(name));
    return use(provisioner).finally(() => provisioner.close());
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#providers.values()].map(async (started) => (await started).provider.close()));
  }

  #within(limitMs: number): { signal: AbortSignal } {
    this.#limits.push(AbortSignal.timeout(limitMs));
    return { signal: AbortSignal.any([this.signal, this.#limits.at(-1)!]) };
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

  async #startOptions(plugin: string): Promise<StartOptions> {
    const cwd = join(this.options!.workFolder, this.app);
    await mkdir(cwd, { recursive: true, mode: 0o700 });
    const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
    return {
      cwd,
      env: { ...Object.fromEntries(inherited), CHECKPOINT_DISABLE: '1' },
      signal: this.signal,
      onLog: (line) => this.logger.debug({ app: this.app, plugin, line }, 'a plugin has logged'),
    };
  }
}
