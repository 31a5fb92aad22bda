import type { Path } from '../../manifest/faults.js';
import { messageOf } from '../../platform/errors.js';
import type { Diagnostic } from '../../plugin/diagnostics.js';
import { PluginError } from '../../plugin/host/errors.js';
import { MissingPlugin } from './plugins.js';

export interface Problem {
  readonly path: Path;
  readonly cause: string;
  /** A plugin, or what it talks to, has failed. The manifest may well be right. */
  readonly isOutside?: boolean;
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

/** One line. Of a plugin's last output it keeps what most likely tells the cause, and the server's log has the rest. */
export function briefly(error: unknown): string {
  if (!(error instanceof PluginError) || error.stderr.length === 0) return messageOf(error);
  const telling = error.stderr.find((line) => /^(panic|fatal error|\w*Error)\b/.test(line)) ?? error.stderr.at(-1)!;
  return `${error.message.split('\n', 1)[0]} ${telling.trim()}`;
}

export function problemsOf(error: unknown, subject: Subject): readonly Problem[] {
  if (error instanceof ManifestError) return error.problems;
  if (error instanceof MissingPlugin) return [{ path: [...subject.path, 'type'], cause: error.message }];
  const diagnostics = error instanceof PluginError ? error.diagnostics : [];
  if (diagnostics.length === 0) return [{ path: subject.path, cause: briefly(error), isOutside: true }];
  return diagnostics.map((diagnostic) => problemOf(diagnostic, subject));
}

/** For `catch`: throws a failure again as a problem of the subject. */
export function rethrowFor(subject: Subject): (error: unknown) => never {
  return (error) => {
    throw new ManifestError(problemsOf(error, subject));
  };
}

/** For `catch`, around a call that is given nothing of the resource's `with`. */
export function rethrowAsOutside({ path }: Subject): (error: unknown) => never {
  return (error) => {
    throw new ManifestError(
      problemsOf(error, { path, with: {} }).map(({ cause }) => ({ path, cause, isOutside: true })),
    );
  };
}
