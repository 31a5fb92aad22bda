import type { Diagnostic, Outcome } from '../diagnostics.js';
import type { Protocol } from '../handshake.js';
import { checkConfig } from '../values/config.js';
import type { Schema } from '../values/schema.js';
import { hasUnknown, type Values } from '../values/value.js';
import { Call, type Calls } from './call.js';
import { DataSourceSession } from './data-source-session.js';
import type { DefinedProvider } from './define.js';
import type { Context, Question } from './definitions.js';
import { EphemeralSession } from './ephemeral-session.js';
import { blockSchema, holdsDynamic } from './field-schema.js';
import type { Fields } from './fields.js';
import { FunctionSession } from './function-session.js';
import { withDefaults } from './planning.js';
import { ResourceSession } from './resource-session.js';
import type { Secrets } from './secrets.js';

type Configuration = { kind: 'none' } | { kind: 'waiting' } | { kind: 'done'; client: unknown };

/** One configured use of a provider. Terraform 0.11 makes several in one process. */
export class ProviderSession implements Calls {
  readonly schema: Schema;
  readonly resources = new Map<string, ResourceSession>();
  readonly dataSources = new Map<string, DataSourceSession>();
  readonly ephemeralResources = new Map<string, EphemeralSession>();
  readonly functions = new Map<string, FunctionSession>();
  readonly fields: Fields;
  private readonly stopper = new AbortController();
  private configuration: Configuration = { kind: 'none' };
  private settingsSecrets?: Secrets;

  constructor(
    readonly provider: DefinedProvider,
    private readonly protocol: Protocol,
  ) {
    this.fields = provider.definition.schema ?? {};
    this.schema = { ...blockSchema(this.fields), version: 0 };
    for (const [name, definition] of provider.resources)
      this.resources.set(name, new ResourceSession(name, definition, this));
    for (const [name, definition] of provider.dataSources)
      this.dataSources.set(name, new DataSourceSession(name, definition, this));
    for (const [name, definition] of provider.ephemeralResources)
      this.ephemeralResources.set(name, new EphemeralSession(definition, this));
    for (const [name, definition] of provider.functions)
      this.functions.set(name, new FunctionSession(definition, this));
  }

  resource(type = ''): ResourceSession {
    return this.find(this.resources, 'resource type', type);
  }

  dataSource(type = ''): DataSourceSession {
    return this.find(this.dataSources, 'data source', type);
  }

  ephemeralResource(type: string): EphemeralSession {
    return this.find(this.ephemeralResources, 'ephemeral resource', type);
  }

  function(name: string): FunctionSession {
    return this.find(this.functions, 'function', name);
  }

  private find<T extends { fields: Fields }>(all: Map<string, T>, kind: string, name: string): T {
    const found = all.get(name);
    if (!found) throw new Error(`this provider has no ${kind} ${JSON.stringify(name)}`);
    if (this.protocol === 4 && Object.values(found.fields).some(holdsDynamic))
      throw new Error(`${name} has a dynamic attribute, which needs Terraform 0.12 or later`);
    return found;
  }

  validate(input: unknown): Promise<Diagnostic[]> {
    return this.start().validate(this.provider.definition, input);
  }

  /** Returns the settings that the user gave when asked. */
  prompt(input: unknown, ask: (question: Question) => Promise<string>): Promise<Outcome<Values>> {
    const call = this.start();
    const work = async (): Promise<Values> => {
      // Required settings may be missing: asking for them is the point.
      const config = withDefaults(this.fields, checkConfig(this.schema, input).value);
      if (hasUnknown(config)) return {};
      const answers = await this.provider.definition.prompt?.(call.values.give(this.fields, config), {
        ...call.context,
        ask,
      });
      return call.values.take(this.fields, answers, config);
    };
    return call.run(work, () => ({}));
  }

  async configure(input: unknown): Promise<Diagnostic[]> {
    const call = this.start();
    const work = async (): Promise<Configuration> => {
      const config = call.config(this.fields, input);
      if (hasUnknown(config)) return { kind: 'waiting' };
      const client = await this.provider.definition.configure?.(call.values.give(this.fields, config), call.context);
      return { kind: 'done', client };
    };
    const { value, diagnostics } = await call.run<Configuration>(work, () => ({ kind: 'none' }));
    this.configuration = value;
    this.settingsSecrets = call.values.secrets;
    return diagnostics;
  }

  stop(): void {
    this.stopper.abort(new Error('stopped at the request of the host'));
  }

  start(): Call {
    return new Call(this.stopper.signal, this.protocol, this.settingsSecrets);
  }

  isWaitingForSettings(): boolean {
    return this.configuration.kind === 'waiting';
  }

  contextFor<Extra extends object>(call: Call, extra?: Extra): Context<unknown> & Extra {
    const { configuration } = this;
    const needsConfiguration = this.provider.definition.configure !== undefined;
    return {
      ...call.context,
      ...(extra as Extra),
      get client() {
        if (configuration.kind === 'done') return configuration.client;
        if (!needsConfiguration) return undefined;
        throw new Error(
          configuration.kind === 'waiting'
            ? "the provider's settings depend on something that is yet to be applied"
            : 'the provider has not been configured',
        );
      },
    };
  }
}
