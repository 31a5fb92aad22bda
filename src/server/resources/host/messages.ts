// What the server and its plugin host process say to each other.
import type { Diagnostic } from '../../../plugin/diagnostics.js';
import { ApplyError, PluginError } from '../../../plugin/host/errors.js';
import type { ResourceState } from '../../../plugin/host/state.js';
import { isRecord, mapValues, UNKNOWN } from '../../../plugin/values/value.js';
import { messageOf } from '../../../platform/errors.js';

export type Request =
  | { readonly kind: 'call'; readonly id: number; readonly method: string; readonly args: unknown[] }
  | { readonly kind: 'abort'; readonly id: number };

interface Failure {
  readonly message: string;
  /** Absent unless it is a `PluginError`. */
  readonly diagnostics?: Diagnostic[];
  readonly stderr?: string[];
  /** Absent unless it is an `ApplyError`. */
  readonly state?: ResourceState | null;
}

export type Reply =
  | { readonly kind: 'result'; readonly id: number; readonly value: unknown }
  | { readonly kind: 'failure'; readonly id: number; readonly failure: Failure }
  /** A provisioner's, during that call. */
  | { readonly kind: 'output'; readonly id: number; readonly line: string }
  | { readonly kind: 'log'; readonly plugin: string; readonly line: string };

function replaced(value: unknown, isOld: (value: unknown) => boolean, by: unknown): unknown {
  if (isOld(value)) return by;
  if (Array.isArray(value)) return value.map((item) => replaced(item, isOld, by));
  return isRecord(value) ? mapValues(value, (item) => replaced(item, isOld, by)) : value;
}

/** A symbol cannot be sent, so `UNKNOWN` travels as a Set, which no value holds. */
export const pack = (message: Request | Reply): object =>
  replaced(message, (value) => value === UNKNOWN, new Set()) as object;

export const unpack = (message: unknown): unknown => replaced(message, (value) => value instanceof Set, UNKNOWN);

export function failureOf(error: unknown): Failure {
  if (!(error instanceof PluginError)) return { message: messageOf(error) };
  const { message, diagnostics, stderr } = error;
  return { message, diagnostics, stderr, ...(error instanceof ApplyError && { state: error.state }) };
}

export function errorOf({ message, diagnostics, stderr, state }: Failure): Error {
  if (!diagnostics) return new Error(message);
  const error = new PluginError(message, { diagnostics, stderr });
  return state === undefined ? error : new ApplyError(error, state);
}
