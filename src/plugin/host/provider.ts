import type { AttributePath, Diagnostic, Outcome } from '../diagnostics.js';
import type * as Protocol4 from '../protocol4/messages.js';
import type { Question } from '../sdk/definitions.js';
import type { ProviderSchema, Schema } from '../values/schema.js';
import { hasUnknown, isRecord, own, type Values } from '../values/value.js';
import type { PlannedStep, ProviderDriver } from './drivers.js';
import { ApplyError, PluginError, refuse } from './errors.js';
import { type Config, type HostedPlugin, hostedPlugin, validate, watched } from './hosted-plugin.js';
import { withIgnoredChanges } from './ignore-changes.js';
import { listChanges, type Plan } from './plan.js';
import { type CallOptions, type RunningPlugin, type StartOptions, startPlugin } from './running-plugin.js';
import { schemaCache } from './schema-cache.js';
import { type ResourceState, STATE_FORMAT } from './state.js';

export interface PlanOptions extends CallOptions {
  /** What an update leaves as it is. A creation, and so a replacement, takes the whole configuration. */
  ignoreChanges?: readonly AttributePath[] | 'all';
}

/** A running provider, of any protocol. A refusal or a failure is thrown as a `PluginError`. */
export interface HostedProvider extends HostedPlugin {
  readonly schema: ProviderSchema;
  /** Protocol 4's own calls, if that is the protocol in use. */
  readonly raw: Protocol4.Provider | undefined;
  validateProvider(config: Config, options?: CallOptions): Promise<Diagnostic[]>;
  validateResource(type: string, config: Config, options?: CallOptions): Promise<Diagnostic[]>;
  validateDataSource(type: string, config: Config, options?: CallOptions): Promise<Diagnostic[]>;
  /** Comes before any call below. With `ask`, a protocol 4 provider may prompt for missing settings. */
  configure(config?: Config, options?: CallOptions & { ask?(question: Question): Promise<string> }): Promise<void>;
  /** Validates and plans. No prior state means a creation, and no configuration a delete. */
  plan(type: string, prior: ResourceState | null, config: Config | null, options?: PlanOptions): Promise<Plan>;
  /** Applies, once, a plan that this process made from a configuration with no unknown value. Throws `ApplyError`. */
  apply(plan: Plan, options?: CallOptions): Promise<ResourceState | null>;
  /** Returns the object as it is now, or null if it is gone. */
  read(state: ResourceState, options?: CallOptions): Promise<ResourceState | null>;
  /** Finds and reads an object. Some providers return related objects too. */
  import(type: string, id: string, options?: CallOptions): Promise<ResourceState[]>;
  readDataSource(type: string, config: Config, options?: CallOptions): Promise<Values>;
}

function schemaOf(all: Record<string, Schema | null>, kind: string, type: string): Schema | null {
  const schema = own(all, type);
  if (schema !== undefined) return schema;
  const names = Object.keys(all).sort();
  const listed = names.length <= 20 ? ` (it has: ${names.join(', ') || 'none'})` : '';
  throw refuse(`the provider has no ${kind} ${JSON.stringify(type)}${listed}`);
}

function hostProvider(plugin: RunningPlugin<ProviderDriver>): HostedProvider {
  const { driver } = plugin;
  const { schema } = driver;
  const pending = new WeakMap<Plan, { step?: PlannedStep; isKnown: boolean }>();
  let isConfigured = false;

  const resource = (type: string): Schema | null => schemaOf(schema.resources, 'resource type', type);
  const checkProvider = (config: Config): Promise<Outcome<Values>> =>
    validate(schema.provider, config, driver.validateProvider);
  const checkResource = (type: string, config: Config): Promise<Outcome<Values>> =>
    validate(resource(type), config, (values) => driver.validateResource(type, values));
  const checkDataSource = (type: string, config: Config): Promise<Outcome<Values>> =>
    validate(schemaOf(schema.dataSources, 'data source', type), config, (values) =>
      driver.validateDataSource(type, values),
    );

  /** An unconfigured Go provider would crash on these calls. */
  function whenConfigured<T>(work: () => Promise<T>, options: CallOptions | undefined): Promise<T> {
    return isConfigured ? plugin.call(work, options) : Promise.reject(refuse('configure the provider first'));
  }

  const keepTaint = (from: ResourceState, to: ResourceState): ResourceState =>
    from.tainted ? { ...to, tainted: true } : to;

  async function upgrade(state: ResourceState): Promise<ResourceState> {
    if (!isRecord(state) || typeof state.format !== 'number')
      throw refuse('this is not a state that a provider returned');
    if (state.format > STATE_FORMAT)
      throw refuse(`this state has format ${state.format}, from a newer skep: upgrade skep`);
    const version = resource(state.type)?.version ?? Infinity;
    // Under protocol 4, most providers do not say what their version is.
    if (plugin.protocol > 4 && state.schemaVersion > version)
      throw refuse(`this ${state.type} was stored by a newer provider: upgrade the provider`);
    return keepTaint(state, plugin.orThrow(await driver.upgrade(state)));
  }

  async function plan(
    type: string,
    stored: ResourceState | null,
    input: Config | null,
    { ignoreChanges = [] }: PlanOptions = {},
  ): Promise<Plan> {
    if (stored && stored.type !== type) throw refuse(`the prior state is of a ${stored.type}, not a ${type}`);
    const prior = stored ? await upgrade(stored) : null;
    const finish = (action: Plan['action'], step?: PlannedStep, update?: PlannedStep): Plan => {
      const changes = step ? listChanges(resource(type), prior?.values ?? null, step, update) : [];
      const planned = step?.values ?? (action === 'none' ? (prior?.values ?? null) : null);
      const made = { type, action, prior, planned, changes };
      pending.set(made, { step, isKnown: !hasUnknown(input) });
      return made;
    };
    if (!input) return finish(prior ? 'delete' : 'none');

    const config = plugin.orThrow(await checkResource(type, input));
    let update: PlannedStep | undefined;
    if (prior && !prior.tainted) {
      if (ignoreChanges === 'all') return finish('none');
      update = plugin.orThrow(
        await driver.plan(type, prior, withIgnoredChanges(ignoreChanges, resource(type), config, prior.values)),
      );
    }
    if (update?.changed.length === 0 && update.replacedBy.length === 0) return finish('none');
    if (update?.replacedBy.length === 0) return finish('update', update);
    const creation = plugin.orThrow(await driver.plan(type, null, config));
    return finish(prior ? 'replace' : 'create', creation, update ?? { ...creation, replacedBy: [] });
  }

  async function apply(made: Plan, options: CallOptions = {}): Promise<ResourceState | null> {
    const { step, isKnown } = pending.get(made) ?? {};
    if (isKnown === undefined)
      throw refuse('this plan has been applied, or is from another provider process: plan again');
    if (!isKnown) throw refuse('this plan has unknown values in its configuration: plan again once they are known');
    options.signal?.throwIfAborted();
    pending.delete(made);
    let state = made.prior;

    async function run(work: () => Promise<Outcome<ResourceState | null>>): Promise<void> {
      const { value, diagnostics } = await work();
      const error = plugin.report(diagnostics);
      if (!error) state = value;
      // An error without a state does not mean that the object is gone.
      else if (value) state = state ? keepTaint(state, value) : { ...value, tainted: true };
      if (error) throw error;
    }

    try {
      await plugin.call(async () => {
        const { action, prior } = made;
        if (prior && (action === 'delete' || action === 'replace')) {
          await run(() => driver.destroy(prior));
          state = null;
        }
        if (!step) return;
        if (options.signal?.aborted) throw refuse('stopped after the delete, before the creation');
        await run(step.apply);
      }, options);
    } catch (error) {
      throw error instanceof PluginError ? new ApplyError(error, state) : error;
    }
    return state;
  }

  return {
    ...hostedPlugin(plugin),
    schema,
    raw: watched(plugin, driver.raw),
    validateProvider: async (config, options) => (await plugin.call(() => checkProvider(config), options)).diagnostics,
    validateResource: async (type, config, options) =>
      (await plugin.call(() => checkResource(type, config), options)).diagnostics,
    validateDataSource: async (type, config, options) =>
      (await plugin.call(() => checkDataSource(type, config), options)).diagnostics,
    configure: (input = {}, options = {}) =>
      plugin.call(async () => {
        const answered =
          options.ask && driver.prompt ? plugin.orThrow(await driver.prompt(input as Values, options.ask)) : input;
        const config = plugin.orThrow(await checkProvider(answered));
        plugin.orThrow({ value: null, diagnostics: await driver.configure(config) });
        isConfigured = true;
      }, options),
    plan: (type, prior, config, options) => whenConfigured(() => plan(type, prior, config, options), options),
    apply,
    read: (stored, options) =>
      whenConfigured(async () => {
        const state = plugin.orThrow(await driver.read(await upgrade(stored)));
        return state && keepTaint(stored, state);
      }, options),
    import: (type, id, options) =>
      whenConfigured(async () => {
        resource(type);
        const found = plugin.orThrow(await driver.import(type, id));
        const states = (await Promise.all(found.map(driver.read))).flatMap((outcome) => plugin.orThrow(outcome) ?? []);
        if (states.length === 0) throw refuse(`there is no ${type} with the id ${JSON.stringify(id)}`);
        return states;
      }, options),
    readDataSource: (type, input, options) =>
      whenConfigured(async () => {
        if (hasUnknown(input)) throw refuse(`${type} cannot be read while its configuration has unknown values`);
        return plugin.orThrow(await driver.readDataSource(type, plugin.orThrow(await checkDataSource(type, input))));
      }, options),
  };
}

/** Starts the provider at `path` and reads its schema. */
export async function startProvider(path: string, options: StartOptions = {}): Promise<HostedProvider> {
  // With arguments, the program may be an interpreter.
  const cache = options.schemaCache && !options.args?.length ? schemaCache(options.schemaCache, path) : undefined;
  const plugin = await startPlugin(path, options, [4, 5, 6], async (launch) =>
    launch.handshake.protocol === 4
      ? (await import('./protocol4-driver.js')).providerDriver(launch)
      : (await import('./grpc-driver.js')).providerDriver(launch, cache),
  );
  return hostProvider(plugin);
}
