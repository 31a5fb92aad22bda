import { BbsError } from './errors.js';
import { given } from './go/nil.js';
import { fromUtf8, toUtf8 } from './go/text.js';
import type { ProtoRoutes } from './schemas.js';

/** Go's JSON reader gives up beyond this, so a deeper value would break every Go client that lists it. */
const MAX_JSON_DEPTH = 10_000;
const NEEDS_WORK = /[\s<>&]/;
const UNSAFE_IN_HTML = /[<>&\u2028\u2029]/g;

export function escapeHtml(json: string): string {
  return json.replace(UNSAFE_IN_HTML, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Takes valid JSON. Numbers, escapes and the order of keys stay as written. */
function withoutSpace(json: string): { text: string; depth: number } {
  let text = '';
  let [copiedTo, level, depth, quoted] = [0, 0, 0, false];
  for (let at = 0; at < json.length; at++) {
    const character = json[at]!;
    if (character === '"') quoted = !quoted;
    else if (quoted) at += character === '\\' ? 1 : 0;
    else if (character === '[' || character === '{') depth = Math.max(depth, ++level);
    else if (character === ']' || character === '}') level--;
    else if (character <= ' ') {
      text += json.slice(copiedTo, at);
      copiedTo = at + 1;
    }
  }
  return { text: text + json.slice(copiedTo), depth };
}

/** One route's value as Go writes it into JSON. */
export function compactRouteValue(key: string, value: Uint8Array): string {
  const json = fromUtf8(value);
  try {
    JSON.parse(json);
  } catch (cause) {
    throw new BbsError('InvalidJSON', `the value of route ${JSON.stringify(key)} is not JSON`, { cause });
  }
  if (json.length < MAX_JSON_DEPTH && !NEEDS_WORK.test(json)) return json;
  const { text, depth } = withoutSpace(json);
  if (depth >= MAX_JSON_DEPTH)
    throw new BbsError('InvalidJSON', `the value of route ${JSON.stringify(key)} nests too deep`);
  return escapeHtml(text);
}

/** Routes as Diego returns them once stored. Throws if a value is not JSON. */
export function compactRoutes({ routes }: ProtoRoutes): ProtoRoutes {
  const entries = Object.entries(routes).map(([key, value]) => [key, toUtf8(compactRouteValue(key, value))] as const);
  return { $typeName: 'skep.bbs.ProtoRoutes', routes: Object.fromEntries(entries) };
}

/** Makes the `routes` of an LRP from plain values, one for each kind of router. */
export function routesFrom(values: Record<string, unknown>): ProtoRoutes {
  const entries = Object.entries(values)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => [key, toUtf8(JSON.stringify(value))] as const);
  return { $typeName: 'skep.bbs.ProtoRoutes', routes: given(Object.fromEntries(entries)) };
}

/** The parsed value that one kind of router has in `routes`, if any. */
export function routeValue(routes: ProtoRoutes | undefined, key: string): unknown {
  return routes && Object.hasOwn(routes.routes, key) ? JSON.parse(fromUtf8(routes.routes[key]!)) : undefined;
}
