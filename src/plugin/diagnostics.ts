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

export function messageOf(thrown: unknown): string {
  return (thrown instanceof Error ? thrown.message || thrown.name : String(thrown)) || 'unknown error';
}

export function diagnosticOf(thrown: unknown): Diagnostic {
  const diagnostic: Diagnostic = { severity: 'error', summary: messageOf(thrown) };
  if (thrown instanceof AttributeError) diagnostic.path = thrown.path;
  if (thrown instanceof Error && thrown.cause !== undefined) diagnostic.detail = messageOf(thrown.cause);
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
