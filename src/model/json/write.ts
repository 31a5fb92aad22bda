import { getOption } from '@bufbuild/protobuf';
import { unsetValue } from '../codec/create.js';
import { type Field, type Fields, Kind, type Layout, Shape } from '../codec/layout.js';
import { fits, misfit } from '../codec/values.js';
import type { Era } from '../era.js';
import { last_value_2016, numeric } from '../generated/options_pb.js';
import { isEmpty, isNil } from '../go/nil.js';
import { sortedKeys } from '../go/text.js';
import { compactRouteValue, escapeHtml } from '../route-values.js';
import { holdsRawRoutes } from './routes.js';

const LONE_SURROGATE = /\p{Surrogate}/gu;

function quote(text: string): string {
  return escapeHtml(JSON.stringify(text.replace(LONE_SURROGATE, '\ufffd')));
}

function objectOf<Value>(map: Record<string, Value>, write: (value: Value, key: string) => string): string {
  return `{${sortedKeys(map)
    .map((key) => `${quote(key)}:${write(map[key]!, key)}`)
    .join(',')}}`;
}

function rawRoutes(message: Fields): string {
  const routes = message.routes as Record<string, Uint8Array>;
  return isNil(routes) ? 'null' : objectOf(routes, (value, key) => compactRouteValue(key, value));
}

/** A value without a name is its number, still in quotes. */
function enumName(field: Field, value: number, era: Era): string {
  const lastNamed = (era === '2016' && getOption(field.enum!, last_value_2016)) || Infinity;
  return (value <= lastNamed ? field.enum!.value[value]?.name : undefined) ?? String(value);
}

function base64(bytes: Uint8Array): string {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''));
}

function writeValue(field: Field, value: unknown, era: Era): string {
  if (value == null && field.message) return 'null';
  if (!fits(field.kind, value)) throw misfit(field, value);
  if (field.enum && !getOption(field.enum, numeric)) return `"${enumName(field, value as number, era)}"`;
  switch (field.kind) {
    case Kind.String:
      return quote(value as string);
    case Kind.Bytes:
      return `"${base64(value as Uint8Array)}"`;
    case Kind.Message:
      return writeMessage(field.message!, value as Fields, era, true);
    default:
      return String(value);
  }
}

function writeField(layout: Layout, field: Field, value: unknown, era: Era): string {
  if (field.shape !== Shape.List && field.shape !== Shape.Map) return writeValue(field, value, era);
  // A cell's annotations are the one map that Diego never writes as null.
  if (isNil(value as object)) return layout.name === 'CellPresence' && field.shape === Shape.Map ? '{}' : 'null';
  if (field.shape === Shape.Map) return objectOf(value as Fields, (item) => writeValue(field, item, era));
  return `[${(value as unknown[]).map((item) => writeValue(field, item, era)).join(',')}]`;
}

function isLeftOut(field: Field, value: unknown, era: Era): boolean {
  if (era === '2016' && field.json.key2016) return false;
  if (value === undefined && !field.message) return true;
  if (!field.json.omitEmpty) return false;
  if (field.shape === Shape.List || field.shape === Shape.Map) return isEmpty(value as object);
  return value === field.zero;
}

function membersOf(layout: Layout, message: Fields, era: Era): string[] {
  return layout.fields.flatMap((field) => {
    const { key, key2016, inline, knownIn2016 } = field.json;
    if (era === '2016' && !knownIn2016) return [];
    const value = message[field.name] ?? unsetValue(field);
    if (inline) return value ? membersOf(field.message!, value as Fields, era) : [];
    if (isLeftOut(field, value, era)) return [];
    return `"${(era === '2016' && key2016) || key}":${writeField(layout, field, value, era)}`;
  });
}

export function writeMessage(layout: Layout, message: Fields, era: Era, nested = false): string {
  return holdsRawRoutes(layout, nested) ? rawRoutes(message) : `{${membersOf(layout, message, era).join(',')}}`;
}
