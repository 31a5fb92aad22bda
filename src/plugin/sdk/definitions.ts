import type { AttributePath } from '../diagnostics.js';
import type {
  AttributesOf,
  Computed,
  ConfigOf,
  Documented,
  Field,
  Fields,
  PlannedOf,
  Recomputed,
  StateOf,
  ValueOf,
} from './fields.js';

type Awaitable<T> = T | Promise<T>;
/** Returning nothing is allowed where nothing has to be returned. */
type Needed<T> = Partial<T> extends T ? T | void : T;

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

/** The values that name an object for as long as it lives, by which a configuration can import it. */
export interface IdentityDefinition<I extends Fields, S extends Fields, Client> {
  /** Strings, numbers, booleans and lists of them. `required` says that an import must give one. */
  schema: I;
  /** An object's identity. Without it, each part is the attribute of the same name. */
  of?(state: StateOf<S>, context: Context<Client>): Awaitable<ConfigOf<I>>;
  /** Returns the id and whatever else `read`, which runs next, needs to find the object; or null if there is none. */
  import?(identity: ConfigOf<I>, context: Context<Client>): Awaitable<(Partial<StateOf<S>> & { id: string }) | null>;
  /** The identity may change while the object lives. Otherwise a change is an error. */
  mutable?: boolean;
  version?: number;
  upgrade?(stored: Record<string, unknown>, version: number): Awaitable<Record<string, unknown>>;
}

/** Turns the stored state of another type into one of this type. The id stays unless it returns one. */
type Move<S extends Fields> = (
  stored: Record<string, unknown>,
  from: { provider: string; version: number },
) => Awaitable<Partial<StateOf<S>>>;

export interface ResourceDefinition<S extends Fields, Client, I extends Fields = Fields> extends Documented {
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
  identity?: IdentityDefinition<I, S, Client>;
  /** The types from which a `moved` block may bring an object here. */
  movedFrom?: Record<string, Move<S>>;
}

export interface DataSourceDefinition<S extends Fields, Client> extends Documented {
  schema: S;
  validate?(config: ConfigOf<S>, context: BaseContext): Awaitable<void>;
  read(config: ConfigOf<S>, context: Context<Client>): Awaitable<Computed<S> & { id?: string }>;
}

export interface LeaseContext<Client> extends Context<Client> {
  /** Has the host call `renew` at this time, if it still uses the values then. */
  renewAt(time: Date): void;
}

/** Values, such as a token, that last for one run and that no plan or state holds. */
export interface EphemeralResourceDefinition<S extends Fields, Client> extends Documented {
  schema: S;
  validate?(config: ConfigOf<S>, context: BaseContext): Awaitable<void>;
  /** Returns the computed attributes. */
  open(config: ConfigOf<S>, context: LeaseContext<Client>): Awaitable<Needed<Computed<S>>>;
  /** What it returns reaches the next `renew` and `close`, but not the configuration. */
  renew?(opened: AttributesOf<S>, context: LeaseContext<Client>): Awaitable<Partial<AttributesOf<S>> | void>;
  close?(opened: AttributesOf<S>, context: Context<Client>): Awaitable<unknown>;
}

type Arguments<P extends Fields, V extends Fields> = ConfigOf<P> & { [Name in keyof V]: ValueOf<V[Name]>[] };

/** A function gets no settings, and must give the same result for the same arguments. */
export interface FunctionDefinition<
  P extends Fields,
  R extends Field,
  V extends Fields = Record<never, never>,
> extends Documented {
  summary?: string;
  /** In order. A caller may pass null for one that is not `required`. */
  parameters: P;
  /** One last parameter, which collects the remaining arguments in an array. */
  variadic?: V;
  returns: R;
  call(args: Arguments<P, V>, context: { signal: AbortSignal }): Awaitable<ValueOf<R> | null>;
}

export interface Question {
  id: string;
  query: string;
  description?: string;
  default?: string;
}

export interface ProviderDefinition<S extends Fields, Client> extends Documented {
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
  resource<S extends Fields, I extends Fields = Fields>(
    type: string,
    definition: ResourceDefinition<S, Client, I>,
  ): Provider<Client>;
  dataSource<S extends Fields>(type: string, definition: DataSourceDefinition<S, Client>): Provider<Client>;
  ephemeralResource<S extends Fields>(
    type: string,
    definition: EphemeralResourceDefinition<S, Client>,
  ): Provider<Client>;
  /** A configuration calls it as `provider::files::NAME(…)`. */
  function<P extends Fields, R extends Field, V extends Fields = Record<never, never>>(
    name: string,
    definition: FunctionDefinition<P, R, V>,
  ): Provider<Client>;
}

export type AnyResource = ResourceDefinition<Fields, unknown>;
export type AnyDataSource = DataSourceDefinition<Fields, unknown>;
export type AnyEphemeralResource = EphemeralResourceDefinition<Fields, unknown>;
export type AnyFunction = FunctionDefinition<Fields, Field, Fields>;

export interface ProvisionContext extends BaseContext {
  /** The `connection` block. */
  connection: Record<string, string>;
  /** Shows a line to the user at once. Resolves when the host is ready for more. */
  output(line: string): Promise<void>;
}

export interface Provisioner<S extends Fields = Fields> extends Documented {
  schema: S;
  validate?(config: ConfigOf<S>, context: BaseContext): Awaitable<void>;
  /** Throws to fail. */
  apply(config: ConfigOf<S>, context: ProvisionContext): Awaitable<unknown>;
}
