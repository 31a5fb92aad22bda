import type { Server } from 'node:net';
import { makeIdentity } from '../certificate.js';
import type { Diagnostic } from '../diagnostics.js';
import { decodeValues, toProblems } from '../grpc/messages.js';
import { HEALTH, PROVISIONER_METHODS, SHUTDOWN } from '../grpc/methods.js';
import { ProviderSession } from '../sdk/provider-session.js';
import { ProvisionerSession } from '../sdk/provisioner-session.js';
import { blockType } from '../values/schema.js';
import { createGrpcServer, route, type Route } from './grpc-server.js';
import { orderedOutput } from './ordered-output.js';
import type { Lifetime, Plugins } from './options.js';
import { providerRoutes } from './provider-routes.js';
import { type Problems, reporting } from './reporting.js';
import { type Dialect, toSchema } from './schema-messages.js';

const SERVING = 1;

function provisionerRoutes(dialect: Dialect, session: ProvisionerSession): Route[] {
  const type = blockType(session.schema);
  const reply = (diagnostics: Diagnostic[]): Problems => ({ problems: toProblems(type, diagnostics) });
  return [
    route(PROVISIONER_METHODS.schema, async () => ({
      provisioner: toSchema(session.definition.schema, session.definition, dialect),
    })),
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
  dialect: Dialect,
  plugins: Plugins,
  lifetime: Lifetime,
): { server: Server; certificate?: Buffer } {
  const provider = plugins.provider && new ProviderSession(plugins.provider, dialect.protocol);
  const provisioner = plugins.provisioner && new ProvisionerSession(plugins.provisioner, dialect.protocol);
  lifetime.abandoned.addEventListener('abort', () => [provider, provisioner].forEach((session) => session?.stop()));
  const routes = [
    ...(provider ? providerRoutes(dialect, provider) : []),
    ...(provisioner ? provisionerRoutes(dialect, provisioner) : []),
    route(HEALTH, async () => ({ status: SERVING })),
    route(SHUTDOWN, async (_, send) => {
      await send({});
      // Long enough for the trailers to follow the reply.
      setTimeout(lifetime.exit, 2);
      return undefined;
    }),
  ];
  const ca = process.env.PLUGIN_CLIENT_CERT;
  if (!ca) return { server: createGrpcServer(() => routes) };
  const { key, cert, der } = makeIdentity();
  return { server: createGrpcServer(() => routes, { key, cert, ca }), certificate: der };
}
