// What a reader is shown of the BBS's messages: their shape and their state, without anything that may be secret.
import { REDACTED, withoutQuery, withoutUrlCredentials } from '../../api/url-secrets.js';
import type { File, Policy } from '../../model/schemas.js';

const SECRET_KEY = /private|password|secret|token|credential|auth/i;
const MAX_ROUTE_NESTING = 64;

type Fields = Record<string, unknown>;

const whole = (text: string): string => text && REDACTED;
const each = (texts: string[]): string[] => texts.map(whole);

/** The path of a web hook is often its password. */
const hostOnly = (url: string): string =>
  withoutUrlCredentials(url).replace(/^([^/]*\/\/[^/?]*)[/?].+/s, `$1/${REDACTED}`);

function routeValue(value: unknown, depth: number): unknown {
  if (typeof value === 'string') return withoutUrlCredentials(value);
  if (typeof value !== 'object' || value === null) return value;
  if (depth > MAX_ROUTE_NESTING) return REDACTED;
  if (Array.isArray(value)) return value.map((item) => routeValue(item, depth + 1));
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, SECRET_KEY.test(key) ? REDACTED : routeValue(item, depth + 1)]),
  );
}

function routeJson(bytes: Uint8Array): Uint8Array {
  let shown: unknown;
  try {
    shown = routeValue(JSON.parse(new TextDecoder().decode(bytes)), 0);
  } catch {
    shown = REDACTED;
  }
  return new TextEncoder().encode(JSON.stringify(shown));
}

/** Cloud Foundry keeps the private key of an app's SSH server among its routes. */
const routes = (values: Record<string, Uint8Array>): Fields =>
  Object.fromEntries(Object.entries(values).map(([router, json]) => [router, routeJson(json)]));

const IMAGE_CREDENTIALS = { imageUsername: whole, imagePassword: whole };

/** The fields of a message that can hold a text, each with what a reader gets of it. */
type Texts<Message> = {
  [
    Field in keyof Message as Field extends `$${string}`
      ? never
      : NonNullable<Message[Field]> extends number | bigint | boolean
        ? never
        : Field
  ]-?: (value: NonNullable<Message[Field]>) => unknown;
};

/** Manifest keys end up here, so a new field does not compile until it is decided whether readers may see it. */
const POLICY: Texts<Policy> = {
  owner: redacted,
  stopSignal: redacted,
  cells: redacted,
  masked: redacted,
  files: redacted,
  placement: redacted,
  volumes: redacted,
  checkHost: redacted,
  workdir: redacted,
  fileModes: redacted,
  imageCheck: redacted,
  copies: redacted,
  tmpfsMb: redacted,
  hostname: redacted,
  build: redacted,
  dockerfile: (build) => ({ ...build, args: {}, secrets: {} }),
  built: redacted,
};

/** By message and field. Every other text loses only the credentials of its URLs. */
const SECRETS: Record<string, Record<string, (value: never) => unknown>> = {
  EnvironmentVariable: { value: whole },
  Policy: POLICY,
  File: { path: redacted, content: whole } satisfies Texts<File>,
  RunAction: { args: each },
  HTTPCheck: { path: withoutQuery },
  SharedDevice: { mountConfig: whole },
  DedicatedDevice: { mountConfig: whole, deviceConfig: whole },
  ProtoRoutes: { routes },
  DesiredLRP: IMAGE_CREDENTIALS,
  TaskDefinition: { ...IMAGE_CREDENTIALS, completionCallbackUrl: hostOnly },
  Task: { result: whole },
};

/** A copy of a decoded message, of any type. */
export function redacted<Value>(value: Value): Value {
  if (typeof value === 'string') return withoutUrlCredentials(value) as Value;
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value;
  if (Array.isArray(value)) return value.map(redacted) as Value;
  const type = String((value as Fields).$typeName).replace('skep.bbs.', '');
  const secrets = Object.hasOwn(SECRETS, type) ? SECRETS[type]! : {};
  const shown = Object.entries(value).map(([name, field]) => [
    name,
    Object.hasOwn(secrets, name) && field !== undefined ? secrets[name]!(field as never) : redacted(field),
  ]);
  return Object.fromEntries(shown) as Value;
}
