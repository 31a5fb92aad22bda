import type { Server } from 'node:net';
import { makeIdentity } from '../certificate.js';
import { type Diagnostic, diagnosticOf } from '../diagnostics.js';
import { decodeValues, encodeValues, toPath, toProblems, toSchema } from '../grpc/messages.js';
import { HEALTH, PROVISIONER_METHODS, providerMethods, SHUTDOWN } from '../grpc/methods.js';
import { ProviderSession } from '../sdk/provider-session.js';
import { ProvisionerSession } from '../sdk/provisioner-session.js';
import { parseExactJson } from '../values/json.js';
import { blockType, type Schema } from '../values/schema.js';
import { createGrpcServer, route, type Route } from './grpc-server.js';
import { orderedOutput } from './ordered-output.js';
import type { Lifetime, Plugins } from './options.js';

const SERVING = 1;

type Problems = { problems: ReturnType<typeof toProblems> };

/** An unknown type or a malformed value is the caller's mistake, and is reported like any other. */
function reporting<Call, Reply>(handle: (call: Call) => Promise<Reply>): (call: Call) => Promise<Reply | Problems> {
  return (call) => handle(call).catch((error) => ({ problems: toProblems('dynamic', [diagnosticOf(error)]) }));
}

function providerRoutes(protocol: 5 | 6, session: ProviderSession): Route[] {
  const methods = providerMethods(protocol);
  const settings = blockType(session.schema);
  const schemas = (all: Map<string, { schema: Schema }>): Record<string, ReturnType<typeof toSchema>> =>
    Object.fromEntries([...all].map(([name, { schema }]) => [name, toSchema(schema)]));
  const validateRoute = (method: typeof methods.validateResource, kind: 'resource' | 'dataSource'): Route =>
    route(
      method,
      reporting(async (call) => {
        const { type, definition } = session[kind](call.type);
        const { id, ...config } = decodeValues(type, call.config) ?? {};
        return {
          problems: toProblems(type, await session.start().validate(definition, { ...config, id: id ?? undefined })),
        };
      }),
    );

  return [
    route(methods.schema, async () => ({
      provider: toSchema(session.schema),
      resources: schemas(session.resources),
      dataSources: schemas(session.dataSources),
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
    route(
      methods.configure,
      reporting(async ({ config }) => ({
        problems: toProblems(settings, await session.configure(decodeValues(settings, config) ?? {})),
      })),
    ),
    route(
      methods.upgrade,
      reporting(async ({ type, version, stored }) => {
        const resource = session.resource(type);
        const state = stored?.json.length
          ? (parseExactJson(stored.json) as Record<string, unknown>)
          : new Map(Object.entries(stored?.flatmap ?? {}));
        const { value, diagnostics } = await resource.upgrade(state, Number(version));
        return { value: encodeValues(resource.type, value), problems: toProblems(resource.type, diagnostics) };
      }),
    ),
    route(
      methods.read,
      reporting(async (call) => {
        const resource = session.resource(call.type);
        const state = decodeValues(resource.type, call.state);
        const { value, diagnostics } = state ? await resource.read(state) : { value: null, diagnostics: [] };
        return { state: encodeValues(resource.type, value), problems: toProblems(resource.type, diagnostics) };
      }),
    ),
    route(
      methods.plan,
      reporting(async (call) => {
        const resource = session.resource(call.type);
        const { type } = resource;
        const config = decodeValues(type, call.config);
        if (!config) return { planned: encodeValues(type, null) };
        const { value, diagnostics } = await resource.plan(decodeValues(type, call.prior), config);
        return {
          planned: encodeValues(type, value.planned),
          replacedBy: value.replacedBy.map((path) => toPath(type, path)),
          problems: toProblems(type, diagnostics),
        };
      }),
    ),
    route(
      methods.apply,
      reporting(async (call) => {
        const resource = session.resource(call.type);
        const { type } = resource;
        const { value, diagnostics } = await resource.apply(
          decodeValues(type, call.prior),
          decodeValues(type, call.wanted),
        );
        return { state: encodeValues(type, value), problems: toProblems(type, diagnostics) };
      }),
    ),
    route(
      methods.import,
      reporting(async ({ type, id }) => {
        const resource = session.resource(type);
        const { value, diagnostics } = await resource.import(id);
        return {
          imported: value ? [{ type, state: encodeValues(resource.type, value) }] : [],
          problems: toProblems(resource.type, diagnostics),
        };
      }),
    ),
    route(
      methods.readDataSource,
      reporting(async (call) => {
        const source = session.dataSource(call.type);
        const planned = await source.plan(decodeValues(source.type, call.config) ?? {});
        const { value, diagnostics } = planned.value ? await source.read(planned.value) : planned;
        return { value: encodeValues(source.type, value), problems: toProblems(source.type, diagnostics) };
      }),
    ),
    route(methods.stop, async () => {
      session.stop();
      return {};
    }),
  ];
}

function provisionerRoutes(session: ProvisionerSession): Route[] {
  const type = blockType(session.schema);
  const reply = (diagnostics: Diagnostic[]): Problems => ({ problems: toProblems(type, diagnostics) });
  return [
    route(PROVISIONER_METHODS.schema, async () => ({ provisioner: toSchema(session.schema) })),
    route(
      PROVISIONER_METHODS.validate,
      reporting(async ({ config }) => reply(await session.validate(decodeValues(type, config) ?? {}))),
    ),
    route(PROVISIONER_METHODS.provision, async (call, send) => {
      const { output, flushed } = orderedOutput((line) => send({ output: line }));
      const given = Object.entries(decodeValues(['map', 'string'], call.connection) ?? {});
      const connection = Object.fromEntries(
        given.filter((entry): entry is [string, string] => typeof entry[1] === 'string'),
      );
      const diagnostics = await session.apply(decodeValues(type, call.config) ?? {}, { connection, output });
      await flushed();
      // Terraform would show a reply with nothing in it as an empty line.
      return diagnostics.length > 0 ? reply(diagnostics) : undefined;
    }),
    route(PROVISIONER_METHODS.stop, async () => {
      session.stop();
      return {};
    }),
  ];
}

export function createPluginServer(
  protocol: 5 | 6,
  plugins: Plugins,
  lifetime: Lifetime,
): { server: Server; certificate?: Buffer } {
  const provider = plugins.provider && new ProviderSession(plugins.provider);
  const provisioner = plugins.provisioner && new ProvisionerSession(plugins.provisioner);
  lifetime.abandoned.addEventListener('abort', () => [provider, provisioner].forEach((session) => session?.stop()));
  const routes = [
    ...(provider ? providerRoutes(protocol, provider) : []),
    ...(provisioner ? provisionerRoutes(provisioner) : []),
    route(HEALTH, async () => ({ status: SERVING })),
    route(SHUTDOWN, async (_, send) => {
      await send({});
      // Long enough for the trailers to follow the reply.
      setTimeout(lifetime.exit, 2);
      return undefined;
    }),
  ];
  const ca = process.env.PLUGIN_CLIENT_CERT;
  if (!ca) return { server: createGrpcServer(routes) };
  const { key, cert, der } = makeIdentity();
  return { server: createGrpcServer(routes, { key, cert, ca }), certificate: der };
}
