import type { Diagnostic, Outcome } from '../diagnostics.js';
import { decodeGob } from '../gob/decoder.js';
import { GobEncoder } from '../gob/encoder.js';
import { withoutGoTypes } from '../gob/go-value.js';
import { RpcRefusal } from '../netrpc/rpc.js';
import { writeConfig } from '../protocol4/config.js';
import { applyDiff, attributesOf, nameOf } from '../protocol4/diff.js';
import type * as Protocol4 from '../protocol4/messages.js';
import { fromBlock } from '../protocol4/schema.js';
import { META } from '../protocol4/wire.js';
import { type Flatmap, flatten, unflatten, withEmptyBlocks } from '../values/flatmap.js';
import { blockType, COMPUTED_ID, type ProviderSchema, type Schema } from '../values/schema.js';
import { mapValues, own, UNKNOWN, type Values } from '../values/value.js';
import type { ProviderDriver, ProvisionerDriver } from './drivers.js';
import { connectProvider, connectProvisioner } from './netrpc-client.js';
import type { Launch } from './running-plugin.js';
import { type ResourceState, STATE_FORMAT } from './state.js';

const OUTPUT_ATTRIBUTE = 2;

function diagnostic(severity: Diagnostic['severity'], message = ''): Diagnostic {
  return { severity, summary: message || 'unknown error' };
}

const errorsOf = ({ Error: error }: Protocol4.Reply): Diagnostic[] =>
  error ? [diagnostic('error', error.Message)] : [];

function fromValidation({ Warnings = [], Errors = [] }: Protocol4.Validation): Diagnostic[] {
  return [
    ...Errors.map(({ Message }) => diagnostic('error', Message)),
    ...Warnings.map((text) => diagnostic('warning', text)),
  ];
}

const infoFor = (Type: string): Protocol4.InstanceInfo => ({ Id: `${Type}.this`, ModulePath: ['root'], Type });

function valuesOf(schema: Schema | null, attributes: Flatmap): Values {
  return schema
    ? (withEmptyBlocks(schema, unflatten(blockType(schema), attributes)) as Values)
    : unflatten('dynamic', attributes);
}

function toInstance(state: ResourceState | null | undefined): Protocol4.InstanceState {
  if (!state) return { Attributes: {} };
  const Attributes = state.flatmap ?? (Object.fromEntries(flatten('dynamic', state.values)) as Record<string, string>);
  const Meta =
    state.flatmap && state.private ? (decodeGob(Buffer.from(state.private, 'base64')) as Record<string, unknown>) : {};
  return { ID: Attributes.id, Attributes, Meta };
}

async function readSchema(raw: Protocol4.Provider): Promise<ProviderSchema> {
  const lists = await Promise.all([raw.Resources(), raw.DataSources()]);
  const [ResourceTypes, DataSources] = lists.map((list) => list.map(({ Name = '' }) => Name));
  const reply = await raw.GetSchema({ Req: { ResourceTypes, DataSources } }).catch((error) => {
    if (error instanceof RpcRefusal) return undefined;
    throw error;
  });
  if (reply?.Error) throw new Error(reply.Error.Message);
  const described = reply?.Schema;
  const schemas = (
    names: string[] = [],
    blocks?: Record<string, Protocol4.Block>,
    versions?: Record<string, number>,
  ): Record<string, Schema | null> =>
    mapValues(Object.fromEntries(names.map((name) => [name, own(blocks, name)])), (block, name) => {
      if (!block) return null;
      const schema = fromBlock(block);
      return { ...schema, version: own(versions, name) ?? 0, attributes: { id: COMPUTED_ID, ...schema.attributes } };
    });
  return {
    provider: described ? { version: 0, ...fromBlock(described.Provider) } : null,
    resources: schemas(ResourceTypes, described?.ResourceTypes, described?.ResourceTypeSchemaVersions),
    dataSources: schemas(DataSources, described?.DataSources),
  };
}

export async function providerDriver(launch: Launch): Promise<ProviderDriver> {
  const { raw, control } = await connectProvider(launch);
  const schema = await readSchema(raw);
  const resource = (type: string): Schema | null => own(schema.resources, type) ?? null;
  const dataSource = (type: string): Schema | null => own(schema.dataSources, type) ?? null;

  function toState(type: string, instance: Protocol4.InstanceState | undefined): ResourceState | null {
    if (!instance?.ID) return null;
    const attributes = attributesOf(instance);
    const meta = instance.Meta ?? {};
    return {
      format: STATE_FORMAT,
      type,
      schemaVersion: Number(meta.schema_version ?? 0),
      values: valuesOf(resource(type), attributes),
      flatmap: Object.fromEntries(attributes) as Record<string, string>,
      // As gob, since the provider needs the Go types back.
      ...(Object.keys(meta).length > 0 && { private: new GobEncoder().encode([META, meta]).toString('base64') }),
    };
  }

  async function apply(
    type: string,
    prior: ResourceState | null,
    Diff: Protocol4.InstanceDiff,
  ): Promise<Outcome<ResourceState | null>> {
    const reply = await raw.Apply({ Info: infoFor(type), State: toInstance(prior), Diff });
    return { value: toState(type, reply.State), diagnostics: errorsOf(reply) };
  }

  return {
    ...control,
    schema,
    raw,
    validateProvider: async (config) =>
      fromValidation(await raw.Validate({ Config: writeConfig(schema.provider, config) })),
    validateResource: async (Type, config) =>
      fromValidation(await raw.ValidateResource({ Type, Config: writeConfig(resource(Type), config) })),
    validateDataSource: async (Type, config) =>
      fromValidation(await raw.ValidateDataSource({ Type, Config: writeConfig(dataSource(Type), config) })),
    async prompt(config, ask) {
      const Config = writeConfig(schema.provider, config);
      const reply = await raw.Input({ Config }, ({ Id = '', Query = '', Description, Default }) =>
        ask({ id: Id, query: Query, description: Description, default: Default }),
      );
      const answers = Object.entries(reply.Config?.Config ?? {}).filter(
        ([name]) => own(Config.Config, name) === undefined,
      );
      return {
        value: { ...config, ...(withoutGoTypes(Object.fromEntries(answers)) as Values) },
        diagnostics: errorsOf(reply),
      };
    },
    configure: async (config) => errorsOf(await raw.Configure(writeConfig(schema.provider, config))),
    async upgrade(state) {
      const type = resource(state.type);
      const Attributes = Object.fromEntries(
        flatten(type ? blockType(type) : 'dynamic', state.flatmap ? {} : state.values),
      ) as Record<string, string>;
      const instance = state.flatmap
        ? toInstance(state)
        : { ID: Attributes.id, Attributes, Meta: { schema_version: String(state.schemaVersion) } };
      // A Go provider migrates a state when it refreshes it, and at no other time.
      if (state.schemaVersion >= (type?.version ?? 0))
        return { value: toState(state.type, instance) ?? state, diagnostics: [] };
      const reply = await raw.Refresh({ Info: infoFor(state.type), State: instance });
      return {
        value: toState(state.type, reply.State?.ID ? reply.State : instance) ?? state,
        diagnostics: errorsOf(reply),
      };
    },
    async plan(type, prior, config) {
      const State = toInstance(prior);
      const reply = await raw.Diff({ Info: infoFor(type), State, Config: writeConfig(resource(type), config) });
      const entries = Object.entries(reply.Diff?.Attributes ?? {});
      const names = (test: (entry: Protocol4.AttributeDiff) => unknown): string[] => [
        ...new Set(entries.filter(([, entry]) => test(entry)).map(([key]) => nameOf(key))),
      ];
      const after = applyDiff(attributesOf(State), reply.Diff);
      if (!after.has('id')) after.set('id', UNKNOWN);
      const inputs = Object.fromEntries(entries.filter(([, entry]) => entry.Type !== OUTPUT_ATTRIBUTE));
      const value = {
        values: valuesOf(resource(type), after),
        changed: names(() => true),
        replacedBy: names((entry) => entry.RequiresNew),
        sensitive: names((entry) => entry.Sensitive),
        apply: () => apply(type, prior, { ...reply.Diff, Attributes: inputs }),
      };
      return { value, diagnostics: errorsOf(reply) };
    },
    destroy: (prior) => apply(prior.type, prior, { Destroy: true }),
    async read(state) {
      const reply = await raw.Refresh({ Info: infoFor(state.type), State: toInstance(state) });
      return { value: toState(state.type, reply.State), diagnostics: errorsOf(reply) };
    },
    async import(type, Id) {
      const reply = await raw.ImportState({ Info: infoFor(type), Id });
      const states = (reply.State ?? []).flatMap(
        (instance) => toState(instance.Ephemeral?.Type ?? type, instance) ?? [],
      );
      return { value: states, diagnostics: errorsOf(reply) };
    },
    async readDataSource(type, config) {
      const planned = await raw.ReadDataDiff({ Info: infoFor(type), Config: writeConfig(dataSource(type), config) });
      if (planned.Error) return { value: {}, diagnostics: errorsOf(planned) };
      const reply = await raw.ReadDataApply({ Info: infoFor(type), Diff: { Attributes: {}, ...planned.Diff } });
      return { value: valuesOf(dataSource(type), attributesOf(reply.State)), diagnostics: errorsOf(reply) };
    },
  };
}

export async function provisionerDriver(launch: Launch): Promise<ProvisionerDriver> {
  const { raw, control } = await connectProvisioner(launch);
  return {
    ...control,
    schema: null,
    raw,
    validate: async (config) => fromValidation(await raw.Validate({ Config: writeConfig(null, config) })),
    async apply(config, { connection, state, onOutput }) {
      const State = { ...toInstance(state), Ephemeral: { ConnInfo: connection } };
      return errorsOf(await raw.Apply({ State, Config: writeConfig(null, config) }, onOutput));
    },
  };
}
