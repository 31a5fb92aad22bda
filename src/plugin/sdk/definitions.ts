import type { AttributePath } from '../diagnostics.js';
import { checkFields } from './field-schema.js';
import type { Computed, ConfigOf, Fields, PlannedOf, Recomputed, StateOf } from './fields.js';

type Awaitable<T> = T | Promise<T>;
/** Returning nothing is allowed where nothing has to be returned. */
type Needed<T> = Partial<T> extends T ? T | void : T;

/** Words of Terraform's own in a resource or data block. */
const META_ARGUMENTS = ['count', 'depends_on', 'for_each', 'provider', 'lifecycle', 'connection', 'provisioner'];

export interface BaseContext {
  /** Aborted when the host asks the plugin to stop, as Terraform does on Ctrl-C. */
  signal: AbortSignal;
  warn(message: string, path?: string | AttributePath): void;
}

export interface Context<Client> extends BaseContext {
  /** What `configure` returned. */
  readonly client: Client;
}

export interface ChangeContext<Client, S extends Fields> extends Context<Client> {
  /** Records what exists so far. If the handler then throws, this stays in the state. */
  save(state: Partial<StateOf<S>>): void;
}

export interface PlannedChange<S extends Fields> {
  /** Null when the object is to be created. */
  prior: StateOf<S> | null;
  planned: PlannedOf<S>;
  /** Has the object replaced if this attribute changes. */
  replace(name: keyof S & string): void;
}

export interface ResourceDefinition<S extends Fields, Client> {
  /** Every resource also has a computed `id`. */
  schema: S;
  /** The version of the state's layout, 0 unless given. Raise it together with a change to `upgrade`. */
  version?: number;
  /** Turns a state that was stored under an earlier `version` into one of the current version. */
  upgrade?(stored: Record<string, unknown>, version: number): Awaitable<Record<string, unknown>>;
  /** Runs once the whole configuration is known, which may be before `configure`. Throws to refuse it. */
  validate?(config: ConfigOf<S>, context: BaseContext): Awaitable<void>;
  /** Returns computed attributes that are already known or will change, and prior values that count as unchanged. */
  plan?(change: PlannedChange<S>, context: Context<Client>): Awaitable<Partial<PlannedOf<S>> | void>;
  /** Returns the id and the computed attributes. */
  create(config: ConfigOf<S>, context: ChangeContext<Client, S>): Awaitable<Computed<S> & { id: string }>;
  /** Returns the attributes that it can see, or null if the object is gone. Without it, the state is taken as true. */
  read?(state: StateOf<S>, context: Context<Client>): Awaitable<Partial<StateOf<S>> | null>;
  /** Returns the computed attributes that are not stable. Without it, every change replaces the object. */
  update?(
    config: ConfigOf<S> & { id: string },
    prior: StateOf<S>,
    context: ChangeContext<Client, S>,
  ): Awaitable<Needed<Recomputed<S>>>;
  delete(state: StateOf<S>, context: Context<Client>): Awaitable<unknown>;
  /** Returns as much as `read`, which runs next, needs to find the object; or null if there is none. */
  import?(id: string, context: Context<Client>): Awaitable<Partial<StateOf<S>> | null>;
}

export interface DataSourceDefinition<S extends Fields, Client> {
  schema: S;
  validate?(config: ConfigOf<S>, context: BaseContext): Awaitable<void>;
  read(config: ConfigOf<S>, context: Context<Client>): Awaitable<Computed<S> & { id?: string }>;
}

export interface Question {
  id: string;
  query: string;
  description?: string;
  default?: string;
}

export interface ProviderDefinition<S extends Fields, Client> {
  /** The settings in the `provider` block. */
  schema?: S;
  validate?(config: ConfigOf<S>, context: BaseContext): Awaitable<void>;
  /** Asks the user for missing settings and returns them. Only protocol 4 has prompts. */
  prompt?(
    config: Partial<ConfigOf<S>>,
    context: BaseContext & { ask(question: Question): Promise<string> },
  ): Awaitable<Partial<ConfigOf<S>> | void>;
  /** Returns what handlers get as `client`. */
  configure?(config: ConfigOf<S>, context: BaseContext): Awaitable<Client>;
}

/** A provider, to be given resources and data sources and then served. */
export interface Provider<Client = unknown> {
  /** `type` is the full name, as in `files_note`. */
  resource<S extends Fields>(type: string, definition: ResourceDefinition<S, Client>): Provider<Client>;
  dataSource<S extends Fields>(type: string, definition: DataSourceDefinition<S, Client>): Provider<Client>;
}

export type AnyResource = ResourceDefinition<Fields, unknown>;
export type AnyDataSource = DataSourceDefinition<Fields, unknown>;

function checkDefinition(type: string, taken: Map<string, unknown>, definition: object, handlers: string[]): void {
  if (!/^[a-z][a-z0-9_-]*$/.test(type))
    throw new Error(`${type}: a type's name is lower-case letters, digits and underscores`);
  if (taken.has(type)) throw new Error(`${type} is defined twice`);
  const missing = handlers.find((name) => typeof (definition as Record<string, unknown>)[name] !== 'function');
  if (missing) throw new Error(`${type} needs a ${missing} function`);
}

export class DefinedProvider {
  readonly resources = new Map<string, AnyResource>();
  readonly dataSources = new Map<string, AnyDataSource>();

  constructor(readonly definition: ProviderDefinition<Fields, unknown>) {
    checkFields('provider', definition.schema ?? {}, ['alias', 'version']);
  }

  resource(type: string, definition: AnyResource): this {
    checkDefinition(type, this.resources, definition, ['create', 'delete']);
    checkFields(type, definition.schema, ['id', ...META_ARGUMENTS]);
    this.resources.set(type, definition);
    return this;
  }

  dataSource(type: string, definition: AnyDataSource): this {
    checkDefinition(type, this.dataSources, definition, ['read']);
    checkFields(type, definition.schema, META_ARGUMENTS);
    this.dataSources.set(type, definition);
    return this;
  }
}

export function defineProvider<S extends Fields = Record<never, never>, Client = undefined>(
  definition: ProviderDefinition<S, Client> = {},
): Provider<Client> {
  return new DefinedProvider(definition as ProviderDefinition<Fields, unknown>) as unknown as Provider<Client>;
}

export interface ProvisionContext extends BaseContext {
  /** The `connection` block. */
  connection: Record<string, string>;
  /** Shows a line to the user at once. Resolves when the host is ready for more. */
  output(line: string): Promise<void>;
}

export interface Provisioner<S extends Fields = Fields> {
  schema: S;
  validate?(config: ConfigOf<S>, context: BaseContext): Awaitable<void>;
  /** Throws to fail. */
  apply(config: ConfigOf<S>, context: ProvisionContext): Awaitable<unknown>;
}

export function defineProvisioner<S extends Fields>(definition: Provisioner<S>): Provisioner {
  checkDefinition('provisioner', new Map(), definition, ['apply']);
  checkFields('provisioner', definition.schema, ['when', 'on_failure', 'connection']);
  return definition as unknown as Provisioner;
}
