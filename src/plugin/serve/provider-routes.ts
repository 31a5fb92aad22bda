import { messageOf, type Outcome } from '../diagnostics.js';
import { decodeValues, encodeValues, toProblems } from '../grpc/messages.js';
import { providerMethods } from '../grpc/methods.js';
import type { EphemeralSession, Lease } from '../sdk/ephemeral-session.js';
import type { Documented, Fields } from '../sdk/fields.js';
import type { ProviderSession } from '../sdk/provider-session.js';
import { encodeMsgpack } from '../values/msgpack.js';
import { blockType } from '../values/schema.js';
import { mapValues } from '../values/value.js';
import { route, type Route } from './grpc-server.js';
import { type Problems, reporting } from './reporting.js';
import { resourceRoutes } from './resource-routes.js';
import { type Dialect, toSchema, toSignature } from './schema-messages.js';

function leaseReply(
  { type }: EphemeralSession,
  { value: { key, renewAt }, diagnostics }: Outcome<Lease>,
): Problems & { private: Uint8Array; renewAt?: { seconds: bigint; nanos: number } } {
  const ms = Math.max(renewAt?.getTime() ?? 0, 0);
  return {
    private: Buffer.from(key),
    renewAt: renewAt && { seconds: BigInt(Math.floor(ms / 1000)), nanos: (ms % 1000) * 1e6 },
    problems: toProblems(type, diagnostics),
  };
}

function ephemeralRoutes(protocol: 5 | 6, session: ProviderSession): Route[] {
  const methods = providerMethods(protocol);
  return [
    route(
      methods.open,
      reporting(async (call) => {
        const ephemeral = session.ephemeralResource(call.type);
        const opened = await ephemeral.open(decodeValues(ephemeral.type, call.config) ?? {});
        return { ...leaseReply(ephemeral, opened), result: encodeValues(ephemeral.type, opened.value.values) };
      }),
    ),
    route(
      methods.renew,
      reporting(async (call) => {
        const ephemeral = session.ephemeralResource(call.type);
        return leaseReply(ephemeral, await ephemeral.renew(Buffer.from(call.private).toString()));
      }),
    ),
    route(
      methods.close,
      reporting(async (call) => {
        const ephemeral = session.ephemeralResource(call.type);
        return { problems: toProblems(ephemeral.type, await ephemeral.close(Buffer.from(call.private).toString())) };
      }),
    ),
  ];
}

export function providerRoutes(dialect: Dialect, session: ProviderSession): Route[] {
  const { protocol } = dialect;
  const methods = providerMethods(protocol);
  const settings = blockType(session.schema);
  const schemas = (
    all: Map<string, { fields: Fields; definition: Documented }>,
  ): Record<string, ReturnType<typeof toSchema>> =>
    mapValues(Object.fromEntries(all), ({ fields, definition }) => toSchema(fields, definition, dialect));
  const signatures = (): Record<string, ReturnType<typeof toSignature>> =>
    mapValues(Object.fromEntries(session.provider.functions), toSignature);
  const validateRoute = (
    method: typeof methods.validateResource,
    kind: 'resource' | 'dataSource' | 'ephemeralResource',
  ): Route =>
    route(
      method,
      reporting(async (call) => {
        const { type, definition } = session[kind](call.type);
        const { id, ...config } = decodeValues(type, call.config) ?? {};
        const host = { protocol, writeOnly: call.capabilities?.writeOnly ?? false };
        const diagnostics = await session.start().validate(definition, { ...config, id: id ?? undefined }, host);
        return { problems: toProblems(type, diagnostics) };
      }),
    );

  return [
    route(methods.schema, async () => ({
      provider: toSchema(session.fields, session.provider.definition, dialect),
      resources: schemas(session.resources),
      dataSources: schemas(session.dataSources),
      ephemeralResources: schemas(session.ephemeralResources),
      functions: signatures(),
      capabilities: { movesState: true },
    })),
    route(
      methods.validateProvider,
      reporting(async ({ config }) => ({
        value: protocol === 5 ? config : undefined,
        problems: toProblems(settings, await session.validate(decodeValues(settings, config) ?? {})),
      })),
    ),
    validateRoute(methods.validateResource, 'resource'),
    validateRoute(methods.validateDataSource, 'dataSource'),
    validateRoute(methods.validateEphemeral, 'ephemeralResource'),
    route(
      methods.configure,
      reporting(async ({ config }) => ({
        problems: toProblems(settings, await session.configure(decodeValues(settings, config) ?? {})),
      })),
    ),
    ...resourceRoutes(protocol, session),
    ...ephemeralRoutes(protocol, session),
    route(
      methods.readDataSource,
      reporting(async (call) => {
        const source = session.dataSource(call.type);
        const planned = await source.plan(decodeValues(source.type, call.config) ?? {});
        const { value, diagnostics } = planned.value ? await source.read(planned.value) : planned;
        return { value: encodeValues(source.type, value), problems: toProblems(source.type, diagnostics) };
      }),
    ),
    route(methods.functions, async () => ({ functions: signatures() })),
    route(methods.callFunction, async (call) => {
      try {
        const called = session.function(call.name);
        const outcome = await called.call(
          call.arguments.map((value, at) => decodeValues(called.argumentType(at), value)),
        );
        if ('result' in outcome) return { result: { msgpack: encodeMsgpack(called.resultType, outcome.result) } };
        const { text, argument } = outcome.failure;
        return { failure: { text, argument: argument === undefined ? undefined : BigInt(argument) } };
      } catch (error) {
        return { failure: { text: messageOf(error) } };
      }
    }),
    route(methods.stop, async () => {
      session.stop();
      return {};
    }),
  ];
}
