import type { Diagnostic, Outcome } from '../diagnostics.js';
import type { Encoded, Identity, Problem } from '../generated/plugin_pb.js';
import { decodeGob } from '../gob/decoder.js';
import { withoutGoTypes } from '../gob/go-value.js';
import { decodeValues, encodeValues, fromPath, fromProblems, fromSchema, fromSignature } from '../grpc/messages.js';
import { PROVISIONER_METHODS, providerMethods } from '../grpc/methods.js';
import { isWriteOnly, withoutWriteOnly } from '../values/attributes.js';
import { sameValue } from '../values/equality.js';
import { propose } from '../values/proposal.js';
import { blockType, type Schema, typeAt, type ValueType } from '../values/schema.js';
import { child, mapValues, own, unknownAsNull, type Value, type Values } from '../values/value.js';
import type { ProviderDriver, ProvisionerDriver } from './drivers.js';
import { refusal } from './errors.js';
import { GrpcClient } from './grpc-client.js';
import { decodedOnUse, describeProvider } from './grpc-schema.js';
import type { Launch } from './running-plugin.js';
import type { SchemaCache } from './schema-cache.js';
import { type ResourceState, STATE_FORMAT } from './state.js';

/** Providers read this to learn what their host can do. */
const TERRAFORM_VERSION = '1.0.0';
const capabilities = { writeOnly: true };

/** How a provider tells of an object. */
interface Answer {
  state?: Encoded;
  private: Uint8Array;
  identity?: Identity;
}

const privateOf = (state: ResourceState | null): Buffer => Buffer.from(state?.private ?? '', 'base64');

async function problemsOf(reply: Promise<{ problems: Problem[] }>): Promise<Diagnostic[]> {
  return fromProblems((await reply).problems);
}

function differsAt(
  type: ValueType,
  prior: Value,
  planned: Value,
  [key, ...rest]: readonly (string | number)[],
): boolean {
  if (key === undefined || type[0] === 'set' || type === 'dynamic' || typeof planned === 'symbol')
    return !sameValue(type, prior, planned);
  const at = (value: Value): Value => (Array.isArray(value) ? (value[Number(key)] ?? null) : child(value, String(key)));
  return differsAt(typeAt(type, key), at(prior), at(planned), rest);
}

export async function providerDriver(launch: Launch, cache?: SchemaCache): Promise<ProviderDriver> {
  const client = new GrpcClient(launch);
  const protocol = launch.handshake.protocol === 5 ? 5 : 6;
  const methods = providerMethods(protocol);
  const described = await describeProvider(client, protocol, cache);
  const schema = {
    provider: fromSchema(described.provider),
    resources: decodedOnUse(described.resources),
    dataSources: decodedOnUse(described.dataSources),
    ephemeralResources: decodedOnUse(described.ephemeralResources),
    functions: mapValues(described.functions, fromSignature),
  };
  const settings = blockType(schema.provider);
  const moduleMetadata =
    described.moduleMetadata?.block && encodeValues(blockType(fromSchema(described.moduleMetadata)), null);

  function resource(name: string): Schema {
    const found = own(schema.resources, name);
    if (!found) throw new Error(`the provider has no resource type ${name}`);
    return found;
  }
  const resourceType = (name: string): ValueType => blockType(resource(name));
  const dataType = (name: string): ValueType => blockType(own(schema.dataSources, name) ?? fromSchema(undefined));

  /** A write-only value is dropped even if the provider hands it back. */
  const valuesOf = (type: string, encoded: Encoded | undefined): Values | null =>
    withoutWriteOnly(resource(type), decodeValues(resourceType(type), encoded)) as Values | null;

  function toState(type: string, { state, private: data, identity }: Answer): ResourceState | null {
    const values = valuesOf(type, state);
    const named = identity?.values?.msgpack;
    if (!values) return null;
    return {
      format: STATE_FORMAT,
      type,
      schemaVersion: resource(type).version,
      values: unknownAsNull(values) as Values,
      ...(data.length > 0 && { private: Buffer.from(data).toString('base64') }),
      ...(named?.length && { identity: Buffer.from(named).toString('base64') }),
    };
  }

  async function apply(
    type: string,
    prior: ResourceState | null,
    planned: Values | null,
    config: Values | null,
    data: Uint8Array,
  ): Promise<Outcome<ResourceState | null>> {
    const encode = (values: Values | null): { msgpack: Uint8Array } => encodeValues(resourceType(type), values);
    const change = { prior: encode(prior?.values ?? null), wanted: encode(planned), config: encode(config) };
    const reply = await client.call(methods.apply, { type, ...change, private: data, moduleMetadata });
    return { value: toState(type, reply), diagnostics: fromProblems(reply.problems) };
  }

  return {
    ...client.control,
    schema,
    async stop() {
      const { error } = await client.call(methods.stop, {});
      if (error) throw new Error(error);
    },
    validateProvider: async (config) =>
      problemsOf(client.call(methods.validateProvider, { config: encodeValues(settings, config) })),
    validateResource: async (type, config) =>
      problemsOf(
        client.call(methods.validateResource, { type, capabilities, config: encodeValues(resourceType(type), config) }),
      ),
    validateDataSource: async (type, config) =>
      problemsOf(client.call(methods.validateDataSource, { type, config: encodeValues(dataType(type), config) })),
    configure: async (config) =>
      problemsOf(
        client.call(methods.configure, { hostVersion: TERRAFORM_VERSION, config: encodeValues(settings, config) }),
      ),

    async upgrade(state) {
      const { type, flatmap } = state;
      const call = { type, version: BigInt(state.schemaVersion) };
      let reply = flatmap && (await client.call(methods.upgrade, { ...call, stored: { flatmap } }));
      // The flatmap is the more faithful form, but providers that never spoke protocol 4 cannot read it.
      if (!reply || refusal(fromProblems(reply.problems))) {
        reply = await client.call(methods.upgrade, {
          ...call,
          stored: { json: Buffer.from(JSON.stringify(state.values)) },
        });
      }
      // What protocol 4 kept as gob, a provider now expects as JSON.
      const data =
        flatmap && state.private
          ? Buffer.from(JSON.stringify(withoutGoTypes(decodeGob(privateOf(state)))))
          : privateOf(state);
      const upgraded = toState(type, { state: reply.value, private: data });
      const { identity } = state;
      return {
        value: upgraded ? { ...upgraded, ...(identity && { identity }) } : state,
        diagnostics: fromProblems(reply.problems),
      };
    },
    async plan(name, prior, config) {
      const type = resourceType(name);
      const before = prior?.values ?? null;
      const proposed = propose(resource(name), before, config) as Values;
      const change = {
        prior: encodeValues(type, before),
        wanted: encodeValues(type, proposed),
        config: encodeValues(type, config),
      };
      const reply = await client.call(methods.plan, {
        type: name,
        ...change,
        private: privateOf(prior),
        moduleMetadata,
      });
      const values = valuesOf(name, reply.planned) ?? {};
      // Providers also list attributes that would replace the object had they changed.
      // Of a write-only one there is nothing to compare, so the provider is taken at its word.
      const causes = reply.replacedBy
        .map(fromPath)
        .filter((path) => isWriteOnly(resource(name), path) || differsAt(type, before, values, path));
      const value = {
        values,
        changed: Object.keys(values).filter((attribute) => differsAt(type, before, values, [attribute])),
        replacedBy: causes.map(([attribute]) => String(attribute)),
        sensitive: [],
        apply: () => apply(name, prior, values, config, reply.private),
      };
      return { value, diagnostics: fromProblems(reply.problems) };
    },
    destroy: (prior) => apply(prior.type, prior, null, null, privateOf(prior)),
    async read(prior) {
      const { type } = prior;
      const reply = await client.call(methods.read, {
        type,
        state: encodeValues(resourceType(type), prior.values),
        private: privateOf(prior),
        moduleMetadata,
      });
      return { value: toState(type, reply), diagnostics: fromProblems(reply.problems) };
    },
    async import(type, id) {
      const reply = await client.call(methods.import, { type, id });
      const states = reply.imported.flatMap((found) => toState(found.type, found) ?? []);
      return { value: states, diagnostics: fromProblems(reply.problems) };
    },
    async readDataSource(type, config) {
      const reply = await client.call(methods.readDataSource, {
        type,
        config: encodeValues(dataType(type), config),
        moduleMetadata,
      });
      return { value: decodeValues(dataType(type), reply.value) ?? {}, diagnostics: fromProblems(reply.problems) };
    },
  };
}

export async function provisionerDriver(launch: Launch): Promise<ProvisionerDriver> {
  const client = new GrpcClient(launch);
  const described = await client.call(PROVISIONER_METHODS.schema, {});
  const failure = refusal(fromProblems(described.problems));
  if (failure) throw failure;
  const schema = fromSchema(described.provisioner);
  const type = blockType(schema);
  return {
    ...client.control,
    schema,
    stop: () => client.call(PROVISIONER_METHODS.stop, {}),
    validate: async (config) =>
      problemsOf(client.call(PROVISIONER_METHODS.validate, { config: encodeValues(type, config) })),
    async apply(config, { connection, onOutput }) {
      const diagnostics: Diagnostic[] = [];
      const call = { config: encodeValues(type, config), connection: encodeValues(['map', 'string'], connection) };
      await client.stream(PROVISIONER_METHODS.provision, call, ({ output, problems }) => {
        if (output || problems.length === 0) onOutput(output);
        diagnostics.push(...fromProblems(problems));
      });
      return diagnostics;
    },
  };
}
