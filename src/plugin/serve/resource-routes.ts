import { isError, type Outcome } from '../diagnostics.js';
import type * as wire from '../generated/plugin_pb.js';
import { decodeValues, encodeValues, toPath, toProblems } from '../grpc/messages.js';
import { providerMethods } from '../grpc/methods.js';
import type { ProviderSession } from '../sdk/provider-session.js';
import type { ResourceSession } from '../sdk/resource-session.js';
import type { Flatmap } from '../values/flatmap.js';
import { parseExactJson } from '../values/json.js';
import type { Values } from '../values/value.js';
import { route, type Route } from './grpc-server.js';
import { type Problems, reporting } from './reporting.js';
import { toIdentitySchema } from './schema-messages.js';

type Encoded = ReturnType<typeof encodeValues>;

/** Private data for the read that follows an import. It may spell the identity otherwise than the user did. */
const JUST_IMPORTED = Buffer.from('{"imported":true}');

const storedJson = (stored: wire.StoredState): Record<string, unknown> =>
  parseExactJson(stored.json) as Record<string, unknown>;

const storedState = (stored: wire.StoredState | undefined): Flatmap | Record<string, unknown> =>
  stored?.json.length ? storedJson(stored) : new Map(Object.entries(stored?.flatmap ?? {}));

/** A state with the identity that follows from it. After an error the state may be partial, so `prior` stands. */
async function withIdentity(
  { type, identity }: ResourceSession,
  { value, diagnostics }: Outcome<Values | null>,
  prior: wire.Identity | undefined,
): Promise<Problems & { state: Encoded; identity?: { values: Encoded } }> {
  const reply = { state: encodeValues(type, value), problems: toProblems(type, diagnostics) };
  if (!identity || !value) return reply;
  const before = decodeValues(identity.type, prior?.values);
  const after = diagnostics.some(isError) ? { value: before, diagnostics: [] } : await identity.of(value, before);
  reply.problems.push(...toProblems(type, after.diagnostics));
  return after.value ? { ...reply, identity: { values: encodeValues(identity.type, after.value) } } : reply;
}

/** The calls that take a managed resource through its life. */
export function resourceRoutes(protocol: 5 | 6, session: ProviderSession): Route[] {
  const methods = providerMethods(protocol);
  return [
    route(methods.identities, async () => ({
      identities: Object.fromEntries(
        [...session.resources].flatMap(([name, { identity }]) =>
          identity ? [[name, toIdentitySchema(identity)]] : [],
        ),
      ),
    })),
    route(
      methods.upgrade,
      reporting(async ({ type, version, stored }) => {
        const resource = session.resource(type);
        const { value, diagnostics } = await resource.upgrade(storedState(stored), Number(version));
        return { value: encodeValues(resource.type, value), problems: toProblems(resource.type, diagnostics) };
      }),
    ),
    route(
      methods.upgradeIdentity,
      reporting(async ({ type, version, stored }) => {
        const { identity } = session.resource(type);
        if (!identity || !stored?.json.length) return {};
        const { value, diagnostics } = await identity.upgrade(storedJson(stored), Number(version));
        return {
          identity: { values: encodeValues(identity.type, value) },
          problems: toProblems(identity.type, diagnostics),
        };
      }),
    ),
    route(
      methods.move,
      reporting(async (call) => {
        const resource = session.resource(call.type);
        const from = { provider: call.fromProvider, type: call.fromType, version: Number(call.fromVersion) };
        // The read that follows gives the identity.
        const { value, diagnostics } = await resource.move(storedState(call.stored), from);
        return { state: encodeValues(resource.type, value), problems: toProblems(resource.type, diagnostics) };
      }),
    ),
    route(
      methods.read,
      reporting(async (call) => {
        const resource = session.resource(call.type);
        const state = decodeValues(resource.type, call.state);
        const read = state ? await resource.read(state) : { value: null, diagnostics: [] };
        return withIdentity(resource, read, JUST_IMPORTED.equals(call.private) ? undefined : call.identity);
      }),
    ),
    route(
      methods.plan,
      reporting(async (call) => {
        const resource = session.resource(call.type);
        const { type } = resource;
        const config = decodeValues(type, call.config);
        if (!config) return { planned: encodeValues(type, null) };
        const prior = decodeValues(type, call.prior);
        const { value, diagnostics } = await resource.plan(prior, config);
        return {
          planned: encodeValues(type, value.planned),
          replacedBy: value.replacedBy.map((path) => toPath(type, path)),
          problems: toProblems(type, diagnostics),
          // To plan a replacement, Terraform passes the identity of the object that goes.
          identity: prior ? call.identity : undefined,
        };
      }),
    ),
    route(
      methods.apply,
      reporting(async (call) => {
        const resource = session.resource(call.type);
        const decode = (encoded: wire.Encoded | undefined): Values | null => decodeValues(resource.type, encoded);
        const prior = decode(call.prior);
        const applied = await resource.apply(prior, decode(call.wanted), decode(call.config));
        return withIdentity(resource, applied, prior ? call.identity : undefined);
      }),
    ),
    route(
      methods.import,
      reporting(async ({ type, id, identity }) => {
        const resource = session.resource(type);
        const given = resource.identity && decodeValues(resource.identity.type, identity?.values);
        const { value, diagnostics } = await (given ? resource.importByIdentity(given) : resource.import(id));
        return {
          imported: value
            ? [{ type, state: encodeValues(resource.type, value), ...(given && { identity, private: JUST_IMPORTED }) }]
            : [],
          problems: toProblems(resource.type, diagnostics),
        };
      }),
    ),
  ];
}
