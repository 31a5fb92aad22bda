import { describeDiagnostic, type Diagnostic, isError, type Outcome } from '../diagnostics.js';
import { readConfig, writeConfig } from '../protocol4/config.js';
import { applyDiff, attributesOf, diffAttributes, nameOf, requiresNew } from '../protocol4/diff.js';
import type * as Protocol4 from '../protocol4/messages.js';
import { toBlock } from '../protocol4/schema.js';
import type { ProviderSession } from '../sdk/provider-session.js';
import type { ProvisionerSession } from '../sdk/provisioner-session.js';
import type { ResourceSession } from '../sdk/resource-session.js';
import { type Flatmap, flatten, unflatten, withEmptyBlocks } from '../values/flatmap.js';
import type { Schema, ValueType } from '../values/schema.js';
import { UNKNOWN, type Values } from '../values/value.js';

interface Typed {
  schema: Schema;
  type: ValueType;
}

/** An apply gets no configuration, so it could not be given a write-only value. */
const HOST = { protocol: 4, writeOnly: false } as const;

function toValidation(diagnostics: Diagnostic[]): Protocol4.Validation {
  return {
    Warnings: diagnostics.filter((diagnostic) => !isError(diagnostic)).map(describeDiagnostic),
    Errors: diagnostics.filter(isError).map((diagnostic) => ({ Message: describeDiagnostic(diagnostic) })),
  };
}

/** Outside validation, protocol 4 has room for one error and no warning. */
function toReply(diagnostics: Diagnostic[]): Protocol4.Reply {
  const { Warnings = [], Errors = [] } = toValidation(diagnostics);
  for (const warning of Warnings) process.stderr.write(`[WARN] ${warning}\n`);
  return Errors.length > 0 ? { Error: { Message: Errors.map(({ Message }) => Message).join('; ') } } : {};
}

function orThrow<T>({ value, diagnostics }: Outcome<T>): T {
  const { Error: error } = toReply(diagnostics);
  if (error) throw new Error(error.Message);
  return value;
}

function toState({ schema, type }: Typed, values: Values | null): Protocol4.InstanceState | undefined {
  if (!values) return undefined;
  const Attributes = Object.fromEntries(flatten(type, values)) as Record<string, string>;
  return { ID: Attributes.id, Attributes, Meta: schema.version > 0 ? { schema_version: String(schema.version) } : {} };
}

async function fromState(
  resource: ResourceSession,
  state: Protocol4.InstanceState | undefined,
): Promise<Values | null> {
  if (!state?.ID) return null;
  return orThrow(await resource.upgrade(attributesOf(state), Number(state.Meta?.schema_version ?? 0)));
}

function fromDiff({ schema, type }: Typed, before: Flatmap, diff: Protocol4.InstanceDiff | undefined): Values {
  const after = applyDiff(before, diff);
  if (!after.has('id')) after.set('id', UNKNOWN);
  return withEmptyBlocks(schema, unflatten(type, after)) as Values;
}

async function diffResource(
  resource: ResourceSession,
  { State, Config }: Parameters<Protocol4.Provider['Diff']>[0],
): Promise<Protocol4.InstanceDiff | undefined> {
  const config = readConfig(resource.schema, Config);
  const prior = await fromState(resource, State);
  const before: Flatmap = prior ? flatten(resource.type, prior) : new Map();
  const update = prior && !State?.Tainted ? orThrow(await resource.plan(prior, config)) : undefined;
  if (update?.planned && update.replacedBy.length === 0) {
    const entries = diffAttributes(resource.schema, before, flatten(resource.type, update.planned), false);
    return entries.size > 0 ? { Attributes: Object.fromEntries(entries) } : undefined;
  }

  // Terraform diffs again after destroying, and wants the same keys and some RequiresNew both times. So a replacement
  // lists all that a creation would, and a creation marks every entry.
  const after = flatten(resource.type, orThrow(await resource.plan(null, config)).planned ?? {});
  const entries = diffAttributes(resource.schema, before, after, true);
  const causes = update?.replacedBy.map(([name]) => name);
  for (const [key, entry] of entries) {
    entry.RequiresNew = causes ? causes.includes(nameOf(key)) && before.get(key) !== after.get(key) : !prior;
  }
  const id = entries.get('id');
  if (id && !State?.Tainted) id.RequiresNew = true;
  return { Attributes: Object.fromEntries(entries), DestroyTainted: State?.Tainted };
}

async function applyResource(
  resource: ResourceSession,
  { State, Diff }: Parameters<Protocol4.Provider['Apply']>[0],
): ReturnType<Protocol4.Provider['Apply']> {
  const reply = ({
    value,
    diagnostics,
  }: Outcome<Values | null>): Protocol4.Reply & { State?: Protocol4.InstanceState } => ({
    State: toState(resource, value),
    ...toReply(diagnostics),
  });
  const isNew = requiresNew(Diff);
  let prior = await fromState(resource, State);
  // A host may ask for a replacement in one call.
  if (Diff?.Destroy || (isNew && prior)) {
    const deleted = await resource.apply(prior, null);
    if (!isNew || deleted.diagnostics.some(isError)) return reply(deleted);
    prior = null;
  }
  return reply(
    await resource.apply(prior, fromDiff(resource, prior ? flatten(resource.type, prior) : new Map(), Diff)),
  );
}

/** Answers protocol 4's calls from a provider that was written with the SDK. */
export function providerOver4(session: ProviderSession): Partial<Protocol4.Provider> {
  const blocks = (all: Map<string, Typed>, wanted: string[] = []): Record<string, Protocol4.Block> =>
    Object.fromEntries(
      [...all].filter(([name]) => wanted.includes(name)).map(([name, { schema }]) => [name, toBlock(schema)]),
    );
  const validate = async (
    target: ResourceSession | ReturnType<ProviderSession['dataSource']>,
    config?: Protocol4.ResourceConfig,
  ): Promise<Protocol4.Validation> =>
    toValidation(await session.start().validate(target.definition, readConfig(target.schema, config), HOST));
  // A reply without a state means that the object is gone, so a failure must hand the old one back.
  const keepingState = (State: Protocol4.InstanceState | undefined) => (error: Error) => ({
    State,
    Error: { Message: error.message },
  });

  return {
    Resources: async () =>
      [...session.resources].map(([Name, { definition }]) => ({
        Name,
        Importable: Boolean(definition.import),
        SchemaAvailable: true,
      })),
    DataSources: async () => [...session.dataSources.keys()].map((Name) => ({ Name, SchemaAvailable: true })),
    GetSchema: async ({ Req }) => ({
      Schema: {
        Provider: toBlock(session.schema),
        ResourceTypes: blocks(session.resources, Req?.ResourceTypes),
        DataSources: blocks(session.dataSources, Req?.DataSources),
        ResourceTypeSchemaVersions: Object.fromEntries(
          [...session.resources].map(([name, { schema }]) => [name, schema.version]),
        ),
      },
    }),
    async Input({ Config }, ask) {
      const asked = await session.prompt(readConfig(session.schema, Config), (question) =>
        ask({ Id: question.id, Query: question.query, Description: question.description, Default: question.default }),
      );
      const answers = writeConfig(session.schema, orThrow(asked)).Config;
      return { Config: { ...Config, Raw: { ...Config?.Raw, ...answers }, Config: { ...Config?.Config, ...answers } } };
    },
    Validate: async ({ Config }) => toValidation(await session.validate(readConfig(session.schema, Config))),
    ValidateResource: async ({ Type, Config }) => validate(session.resource(Type), Config),
    ValidateDataSource: async ({ Type, Config }) => validate(session.dataSource(Type), Config),
    Configure: async (config) => toReply(await session.configure(readConfig(session.schema, config))),
    Diff: async (call) => ({ Diff: await diffResource(session.resource(call.Info?.Type), call) }),
    Apply: (call) =>
      (async () => applyResource(session.resource(call.Info?.Type), call))().catch(keepingState(call.State)),
    Refresh({ Info, State }) {
      const refresh = async (): ReturnType<Protocol4.Provider['Refresh']> => {
        const resource = session.resource(Info?.Type);
        const prior = await fromState(resource, State);
        const state = toState(resource, prior && orThrow(await resource.read(prior)));
        return { State: state && { ...state, Tainted: State?.Tainted } };
      };
      return refresh().catch(keepingState(State));
    },
    async ImportState({ Info, Id = '' }) {
      const resource = session.resource(Info?.Type);
      return { State: [{ ...toState(resource, orThrow(await resource.import(Id))), Ephemeral: { Type: Info?.Type } }] };
    },
    async ReadDataDiff({ Info, Config }) {
      const source = session.dataSource(Info?.Type);
      const planned = flatten(source.type, orThrow(await source.plan(readConfig(source.schema, Config))) ?? {});
      return { Diff: { Attributes: Object.fromEntries(diffAttributes(source.schema, new Map(), planned, true)) } };
    },
    async ReadDataApply({ Info, Diff }) {
      const source = session.dataSource(Info?.Type);
      return { State: toState(source, orThrow(await source.read(fromDiff(source, new Map(), Diff)))) };
    },
    async Stop() {
      session.stop();
      return {};
    },
  };
}

export function provisionerOver4(session: ProvisionerSession): Partial<Protocol4.Provisioner> {
  return {
    Validate: async ({ Config }) => toValidation(await session.validate(readConfig(session.schema, Config))),
    async Apply({ State, Config }, output) {
      const extra = { connection: State?.Ephemeral?.ConnInfo ?? {}, output: async (line: string) => output(line) };
      return toReply(await session.apply(readConfig(session.schema, Config), extra));
    },
    async Stop() {
      session.stop();
      return {};
    },
  };
}
