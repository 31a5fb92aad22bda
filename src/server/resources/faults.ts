import type { Path } from '../../manifest/faults.js';
import { messageOf } from '../../platform/errors.js';
import { type Diagnostic, PluginError } from '../../plugin/index.js';
import { MissingPlugin } from './plugins.js';

export interface Problem {
  readonly path: Path;
  readonly cause: string;
}

/** Problems at known places in the manifest. */
export class ManifestError extends Error {
  constructor(readonly problems: readonly Problem[]) {
    super(problems.map(({ cause }) => cause).join('\n'));
  }
}

/** A resource, a provider or a provisioner in the manifest. */
export interface Subject {
  readonly path: Path;
  readonly with: object;
}

/** Older providers give no path, but name the attribute in their text. */
function attributeIn(text: string, subject: Subject): string[] {
  const named = text.split(/[^\w-]+/).find((word) => Object.hasOwn(subject.with, word));
  return named === undefined ? [] : [named];
}

function problemOf({ summary, detail, path }: Diagnostic, subject: Subject): Problem {
  const within = path?.length ? path : attributeIn(summary, subject);
  const cause = [summary.replace(/^: /, ''), detail].filter(Boolean).join(': ').replace(/\s+/g, ' ');
  return { path: within.length > 0 ? [...subject.path, 'with', ...within] : subject.path, cause };
}

export function throwIfRefused(diagnostics: readonly Diagnostic[], subject: Subject): void {
  const errors = diagnostics.filter(({ severity }) => severity === 'error');
  if (errors.length > 0) throw new ManifestError(errors.map((error) => problemOf(error, subject)));
}

export function problemsOf(error: unknown, subject: Subject): readonly Problem[] {
  if (error instanceof ManifestError) return error.problems;
  if (error instanceof MissingPlugin) return [{ path: [...subject.path, 'type'], cause: error.message }];
  const diagnostics = error instanceof PluginError ? error.diagnostics : [];
  if (diagnostics.length === 0) return [{ path: subject.path, cause: messageOf(error) }];
  return diagnostics.map((diagnostic) => problemOf(diagnostic, subject));
}

/** For `catch`: throws a failure again as a problem of the subject. */
export function rethrowFor(subject: Subject): (error: unknown) => never {
  return (error) => {
    throw new ManifestError(problemsOf(error, subject));
  };
}
