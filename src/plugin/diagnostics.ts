/** Where in a configuration: names of attributes and blocks, keys of maps and indexes of lists. */
export type AttributePath = readonly (string | number)[];

/** A problem that a plugin, or a check against its schema, has found. */
export interface Diagnostic {
  severity: 'error' | 'warning';
  summary: string;
  detail?: string;
  path?: AttributePath;
}

/** A value, with whatever was reported on the way to it. */
export interface Outcome<T> {
  value: T;
  diagnostics: Diagnostic[];
}

/** Throw this from a provider or provisioner to have the error shown at an attribute. */
export class AttributeError extends Error {
  readonly path: AttributePath;

  constructor(path: string | AttributePath, message: string) {
    super(message);
    this.path = typeof path === 'string' ? [path] : path;
  }
}

export const isError = (diagnostic: Diagnostic): boolean => diagnostic.severity === 'error';

const MAX_CAUSES = 8;

/** Some clients throw a response. Only these of its parts are shown, since others may hold credentials. */
function describeObject(thrown: Record<string, unknown>): string {
  if (typeof thrown.message === 'string' && thrown.message) return thrown.message;
  if (typeof thrown.toString === 'function' && thrown.toString !== Object.prototype.toString)
    return String(thrown) || 'unknown error';
  const hints = ['code', 'status', 'statusCode', 'error']
    .filter((name) => ['string', 'number'].includes(typeof thrown[name]))
    .map((name) => `${name} ${String(thrown[name])}`);
  return `an object with no message was thrown${hints.length > 0 ? ` (${hints.join(', ')})` : ''}`;
}

export function messageOf(thrown: unknown): string {
  // Node gives one with no message when every address of a host refuses.
  if (thrown instanceof AggregateError && !thrown.message && thrown.errors.length > 0)
    return thrown.errors.slice(0, MAX_CAUSES).map(messageOf).join('; ');
  if (thrown instanceof Error) return thrown.message || thrown.name;
  if (typeof thrown === 'object' && thrown) return describeObject(thrown as Record<string, unknown>);
  return String(thrown) || 'unknown error';
}

function causesOf(thrown: unknown): unknown[] {
  const chain = [thrown];
  for (let last = thrown; last instanceof Error && chain.length <= MAX_CAUSES; last = last.cause) {
    if (last.cause == null || chain.includes(last.cause)) break;
    chain.push(last.cause);
  }
  return chain.slice(1);
}

/** What a value is, for a message that must not quote it. */
export function kindOf(value: unknown): string {
  if (value instanceof Promise) return 'a Promise';
  if (Array.isArray(value)) return 'an array';
  return typeof value === 'object' ? 'an object' : `a ${typeof value}`;
}

export function diagnosticOf(thrown: unknown): Diagnostic {
  const diagnostic: Diagnostic = { severity: 'error', summary: messageOf(thrown) };
  if (thrown instanceof AttributeError) diagnostic.path = thrown.path;
  const causes = causesOf(thrown);
  if (causes.length > 0) diagnostic.detail = causes.map(messageOf).join(': ');
  return diagnostic;
}

/** As a configuration would write it: `rule[0].port`. */
export function pathText(path: AttributePath): string {
  const steps = path.map((step) => (/^[a-z_][\w-]*$/i.test(String(step)) ? `.${step}` : `[${JSON.stringify(step)}]`));
  return steps.join('').replace(/^\./, '');
}

export function describeDiagnostic({ summary, detail, path }: Diagnostic): string {
  return [path?.join('.'), summary, detail].filter(Boolean).join(': ');
}
