import { own } from '../values/value.js';
import type {
  AnyDataSource,
  AnyEphemeralResource,
  AnyFunction,
  AnyResource,
  Provider,
  ProviderDefinition,
  Provisioner,
} from './definitions.js';
import { checkField, checkFields, checkName } from './field-checks.js';
import { holdsSensitive } from './field-schema.js';
import type { Fields } from './fields.js';
import { checkClosedDefinition, checkDefinition, DOCUMENTED, type KnownOptions } from './known-options.js';

type AnyProvider = ProviderDefinition<Fields, unknown>;
type AnyIdentity = NonNullable<AnyResource['identity']>;

/** Words of Terraform's own in a resource or data block. */
const META_ARGUMENTS = ['count', 'depends_on', 'for_each', 'provider', 'lifecycle', 'connection', 'provisioner'];

const COMMON = { ...DOCUMENTED, schema: 'object', validate: 'function' } as const;
const PROVIDER: KnownOptions<AnyProvider> = { ...COMMON, prompt: 'function', configure: 'function' };
const PROVISIONER: KnownOptions<Provisioner> = { ...COMMON, apply: 'function' };
const DATA_SOURCE: KnownOptions<AnyDataSource> = { ...COMMON, read: 'function' };
const EPHEMERAL: KnownOptions<AnyEphemeralResource> = {
  ...COMMON,
  open: 'function',
  renew: 'function',
  close: 'function',
};
const RESOURCE: KnownOptions<AnyResource> = {
  ...COMMON,
  ...{ version: 'count', upgrade: 'function', identity: 'object', movedFrom: 'object', plan: 'function' },
  ...{ create: 'function', read: 'function', update: 'function', delete: 'function', import: 'function' },
};
const IDENTITY: KnownOptions<AnyIdentity> = {
  ...{ schema: 'object', of: 'function', import: 'function' },
  ...{ mutable: 'boolean', version: 'count', upgrade: 'function' },
};
const FUNCTION: KnownOptions<AnyFunction> = {
  ...DOCUMENTED,
  ...{ summary: 'string', parameters: 'object', variadic: 'object', returns: 'object', call: 'function' },
};

function checkType(type: string, taken: Map<string, unknown>): void {
  if (!/^[a-z][a-z0-9_-]*$/.test(type))
    throw new Error(`${type}: a type's name is lower-case letters, digits and underscores`);
  if (taken.has(type)) throw new Error(`${type} is defined twice`);
}

function checkIdentity(owner: string, identity: AnyIdentity, attributes: Fields): void {
  checkClosedDefinition(owner, identity, IDENTITY, ['schema']);
  checkFields(owner, identity.schema, { within: 'nested' });
  if (Object.keys(identity.schema).length === 0) throw new Error(`${owner}: it needs at least one field`);
  for (const [name, field] of Object.entries(identity.schema)) {
    const { kind } = field.kind === 'list' ? field.element : field;
    if (!['string', 'number', 'bigint', 'bool'].includes(kind))
      throw new Error(`${owner}.${name}: an identity holds strings, numbers, booleans and lists of them`);
    const source = identity.of ? undefined : own(attributes, name);
    if (holdsSensitive(field) || (source && holdsSensitive(source)) || source?.options.writeOnly)
      throw new Error(`${owner}.${name}: Terraform shows an identity, so it cannot hold a secret`);
    if (!identity.of && !source && name !== 'id')
      throw new Error(`${owner}.${name}: the resource has no such attribute, so the identity needs an \`of\` function`);
  }
}

export class DefinedProvider {
  readonly resources = new Map<string, AnyResource>();
  readonly dataSources = new Map<string, AnyDataSource>();
  readonly ephemeralResources = new Map<string, AnyEphemeralResource>();
  readonly functions = new Map<string, AnyFunction>();
  readonly definition: AnyProvider;

  constructor(definition: AnyProvider) {
    this.definition = checkDefinition('provider', definition, PROVIDER);
    checkFields('provider', definition.schema ?? {}, { reserved: ['alias', 'version'] });
  }

  resource(type: string, given: AnyResource): this {
    checkType(type, this.resources);
    const definition = checkDefinition(type, given, RESOURCE, ['create', 'delete']);
    checkFields(type, definition.schema, { reserved: ['id', ...META_ARGUMENTS], mayBeWriteOnly: true });
    if (definition.identity) checkIdentity(`${type}.identity`, definition.identity, definition.schema);
    for (const [from, move] of Object.entries(definition.movedFrom ?? {}))
      if (typeof move !== 'function') throw new Error(`${type}: movedFrom.${from} must be a function`);
    this.resources.set(type, definition);
    return this;
  }

  dataSource(type: string, given: AnyDataSource): this {
    checkType(type, this.dataSources);
    const definition = checkDefinition(type, given, DATA_SOURCE, ['read']);
    checkFields(type, definition.schema, { reserved: META_ARGUMENTS });
    this.dataSources.set(type, definition);
    return this;
  }

  ephemeralResource(type: string, definition: AnyEphemeralResource): this {
    checkType(type, this.ephemeralResources);
    checkClosedDefinition(type, definition, EPHEMERAL, ['open']);
    checkFields(type, definition.schema, { reserved: META_ARGUMENTS });
    this.ephemeralResources.set(type, definition);
    return this;
  }

  function(name: string, definition: AnyFunction): this {
    checkName(name, name);
    checkType(name, this.functions);
    checkClosedDefinition(name, definition, FUNCTION, ['parameters', 'returns', 'call']);
    const { parameters, variadic = {}, returns } = definition;
    const [rest, ...others] = Object.keys(variadic);
    if (others.length > 0 || (rest !== undefined && own(parameters, rest)))
      throw new Error(`${name}: variadic is one parameter, with a name of its own`);
    for (const [parameter, field] of Object.entries({ ...parameters, ...variadic })) {
      checkName(`${name}.${parameter}`, parameter);
      checkField(`${name}.${parameter}`, field, { within: 'value' }, parameters);
    }
    checkField(`${name}.returns`, returns, { within: 'value' });
    if (holdsSensitive(returns))
      throw new Error(
        `${name}.returns: Terraform cannot hide a function's result: use an ephemeral resource for a secret`,
      );
    this.functions.set(name, definition);
    return this;
  }
}

export function defineProvider<S extends Fields = Record<never, never>, Client = undefined>(
  definition: ProviderDefinition<S, Client> = {},
): Provider<Client> {
  return new DefinedProvider(definition as AnyProvider) as unknown as Provider<Client>;
}

export function defineProvisioner<S extends Fields>(given: Provisioner<S>): Provisioner {
  const definition = checkDefinition('provisioner', given, PROVISIONER, ['apply']);
  checkFields('provisioner', definition.schema, { reserved: ['when', 'on_failure', 'connection'] });
  return definition as unknown as Provisioner;
}
