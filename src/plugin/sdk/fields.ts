import type { Unknown } from '../values/value.js';

/** What tools that read the schema show. */
export interface Documented {
  description?: string;
  /** The description is Markdown. */
  markdown?: boolean;
  /** What to use instead. A configuration that uses this gets the text as a warning. */
  deprecated?: string;
}

/** Rules about other fields of the same schema, block or nested attribute. */
export interface Relations {
  /** If this one is set, none of these may be. */
  conflictsWith?: readonly string[];
  /** If this one is set, all of these must be. */
  alsoRequires?: readonly string[];
  /** Of this one and these, exactly one must be set. */
  exactlyOneOf?: readonly string[];
  /** Of this one and these, at least one must be set. */
  atLeastOneOf?: readonly string[];
}

export interface FieldOptions<T = never> extends Documented, Relations {
  /** The configuration must set it. A field that is neither required nor computed is optional. */
  required?: boolean;
  /** With `computed`: the configuration may set it, and otherwise the provider does. */
  optional?: boolean;
  /** The provider sets it. */
  computed?: boolean;
  /** With `computed`: an update leaves it as it is, so plans show it as known. */
  stable?: boolean;
  /** Plans hide it. It is still stored in the state. */
  sensitive?: boolean;
  /** `create` and `update` get it, and no plan or state holds it. */
  writeOnly?: boolean;
  default?: T;
  /** A change to it replaces the object. */
  replace?: boolean;
  /** Runs once the configured value is known. Returns what is wrong with it, if anything. */
  validate?(value: T): string | undefined;
}

export interface BlockOptions<T = never> extends Documented, Relations {
  /** At least one such block must be there. */
  required?: boolean;
  maxItems?: number;
  /** A change to anything in it replaces the object. */
  replace?: boolean;
  validate?(value: T): string | undefined;
}

type Shape =
  | { readonly kind: 'string' | 'number' | 'bigint' | 'bool' | 'dynamic' }
  | { readonly kind: 'list' | 'set' | 'map'; readonly element: AnyField }
  | { readonly kind: 'object'; readonly fields: Fields }
  | { readonly kind: 'nested' | 'nestedList' | 'nestedSet' | 'nestedMap'; readonly fields: Fields }
  | { readonly kind: 'block' | 'blockList' | 'blockSet'; readonly fields: Fields };

export type AnyField = Shape & { readonly options: FieldOptions<unknown> & { maxItems?: number } };

/** An attribute or a block. Make one with `field`. The type arguments exist only for inference. */
export type Field<Configured = unknown, Stored = Configured, Options = unknown> = AnyField & {
  readonly inferred?: { configured: Configured; stored: Stored; options: Options };
};

/** A schema: fields by name. */
export interface Fields {
  readonly [name: string]: Field;
}

type Inferred<F extends Field> = NonNullable<F['inferred']>;
type NamesWith<S extends Fields, Options> = {
  [Name in keyof S]: Inferred<S[Name]>['options'] extends Options ? Name : never;
}[keyof S];
type Flat<T> = { [Name in keyof T]: T[Name] } & {};
type Shaped<S extends Fields, Side extends 'configured' | 'stored', Present extends keyof S, Absent = never> = Flat<
  { -readonly [Name in Present]: Inferred<S[Name]>[Side] } & {
    -readonly [Name in Exclude<keyof S, Present | Absent>]?: Inferred<S[Name]>[Side] | undefined;
  }
>;
type AlwaysSet = { required: true } | { default: unknown };

/** What a configuration gives, defaults included. What is unset, or yet to be computed, is undefined. */
export type ConfigOf<S extends Fields> = Shaped<S, 'configured', NamesWith<S, AlwaysSet>>;
/** What a configuration has to spell out. */
export type Given<S extends Fields> = Shaped<S, 'configured', NamesWith<S, { required: true }>>;
type WriteOnly<S extends Fields> = NamesWith<S, { writeOnly: true }>;
export type AttributesOf<S extends Fields> = Shaped<
  S,
  'stored',
  Exclude<NamesWith<S, AlwaysSet | { computed: true }>, WriteOnly<S>>,
  WriteOnly<S>
>;
/** An object that exists. */
export type StateOf<S extends Fields> = Flat<AttributesOf<S> & { id: string }>;

type OnlyComputed<S extends Fields> = Exclude<NamesWith<S, { computed: true }>, NamesWith<S, { optional: true }>>;
/** Every attribute that only the provider can set, and any others. */
export type Computed<S extends Fields> = Shaped<S, 'stored', OnlyComputed<S>>;
/** The same, less the stable ones. */
export type Recomputed<S extends Fields> = Shaped<
  S,
  'stored',
  Exclude<OnlyComputed<S>, NamesWith<S, { stable: true }>>
>;

type MaybeUnknown<T> = Unknown | (T extends object ? { [Key in keyof T]: MaybeUnknown<T[Key]> } : T);
/** An object in a plan, any part of which may be `UNKNOWN`. */
export type PlannedOf<S extends Fields> = { [Name in keyof StateOf<S>]: MaybeUnknown<StateOf<S>[Name]> } & {
  [Name in WriteOnly<S>]?: MaybeUnknown<Inferred<S[Name]>['configured']>;
};

export type ValueOf<F extends Field> = Inferred<F>['stored'];
/** Options from which `O` is inferred. As `O` is no part of the resulting type, `tsc` refuses a key that `Known` lacks. */
type Options<O, Known> = Known | (O extends unknown ? never : O);
type Primitive<T> = <const O extends FieldOptions<T> = object>(
  options?: Options<O, FieldOptions<T>>,
) => Field<T, T, NoInfer<O>>;
type Sequence = <E extends Field, const O extends FieldOptions<readonly ValueOf<E>[]> = object>(
  element: E,
  options?: Options<O, FieldOptions<readonly ValueOf<E>[]>>,
) => Field<ValueOf<E>[], ValueOf<E>[], NoInfer<O>>;
type Blocks = <S extends Fields>(
  fields: S,
  options?: BlockOptions<readonly ConfigOf<S>[]>,
) => Field<ConfigOf<S>[], AttributesOf<S>[], { required: true }>;
type SingleBlockOptions<S extends Fields> = Omit<BlockOptions<ConfigOf<S>>, 'maxItems'>;

type Holding<T> = { one: T; array: T[]; map: Record<string, T> };
type NestedOptions<S extends Fields, How extends keyof Holding<S>> = Omit<
  FieldOptions<Holding<ConfigOf<S>>[How]>,
  'default'
> & { default?: Readonly<Holding<Given<S>>[How]> };
type Nested<How extends keyof Holding<unknown>> = <S extends Fields, const O extends NestedOptions<S, How> = object>(
  fields: S,
  options?: Options<O, NestedOptions<S, How>>,
) => Field<Holding<ConfigOf<S>>[How], Holding<AttributesOf<S>>[How], NoInfer<O>>;

interface FieldMakers {
  string: Primitive<string>;
  /** Handlers see the nearest JavaScript number. One that they hand back unchanged keeps all its digits. */
  number: Primitive<number>;
  /** A whole number of any size. */
  bigint: Primitive<bigint>;
  bool: Primitive<boolean>;
  /** Whatever the configuration gives, as strings, numbers, booleans, arrays and plain objects. */
  dynamic: Primitive<unknown>;
  list: Sequence;
  /** An array without order or duplicates. */
  set: Sequence;
  map<E extends Field, const O extends FieldOptions<Record<string, ValueOf<E>>> = object>(
    element: E,
    options?: Options<O, FieldOptions<Record<string, ValueOf<E>>>>,
  ): Field<Record<string, ValueOf<E>>, Record<string, ValueOf<E>>, NoInfer<O>>;
  /** A value with named parts, mostly for computed lists. For parts that are computed or replace the object, use `nested`. */
  object<S extends Fields, const O extends FieldOptions<AttributesOf<S>> = object>(
    fields: S,
    options?: Options<O, FieldOptions<AttributesOf<S>>>,
  ): Field<AttributesOf<S>, AttributesOf<S>, NoInfer<O>>;
  /** An attribute that holds an object whose parts take every option. */
  nested: Nested<'one'>;
  nestedList: Nested<'array'>;
  nestedSet: Nested<'array'>;
  nestedMap: Nested<'map'>;
  /** A nested block that may appear once. */
  block<S extends Fields, const O extends SingleBlockOptions<S> = object>(
    fields: S,
    options?: Options<O, SingleBlockOptions<S>>,
  ): Field<ConfigOf<S>, AttributesOf<S>, NoInfer<O>>;
  /** A nested block that may be repeated, in order. */
  blockList: Blocks;
  /** A nested block that may be repeated, in no order. */
  blockSet: Blocks;
}

const primitive = (kind: string) => (options?: object) => ({ kind, options: options ?? {} });
const collection = (kind: string) => (element: Field, options?: object) => ({ kind, element, options: options ?? {} });
const record = (kind: string) => (fields: Fields, options?: object) => ({ kind, fields, options: options ?? {} });

/** Makes the fields of a schema. */
export const field = {
  string: primitive('string'),
  number: primitive('number'),
  bigint: primitive('bigint'),
  bool: primitive('bool'),
  dynamic: primitive('dynamic'),
  list: collection('list'),
  set: collection('set'),
  map: collection('map'),
  object: record('object'),
  nested: record('nested'),
  nestedList: record('nestedList'),
  nestedSet: record('nestedSet'),
  nestedMap: record('nestedMap'),
  block: record('block'),
  blockList: record('blockList'),
  blockSet: record('blockSet'),
} as FieldMakers;
