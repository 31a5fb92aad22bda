import { describeDiagnostic, type Diagnostic, isError } from '../diagnostics.js';
import type { ResourceState } from './state.js';

/** A plugin refused a call, or failed. */
export class PluginError extends Error {
  /** Why the call was refused. Empty if the plugin itself failed: it crashed, hung or was stopped. */
  readonly diagnostics: Diagnostic[];
  /** The last lines that a failed plugin wrote. They are in the message too. */
  readonly stderr: string[];

  constructor(message: string, details: { diagnostics?: Diagnostic[]; stderr?: string[]; cause?: unknown } = {}) {
    super(message, details.cause === undefined ? {} : { cause: details.cause });
    this.diagnostics = details.diagnostics ?? [];
    this.stderr = details.stderr ?? [];
  }
}

/** An apply failed. */
export class ApplyError extends PluginError {
  /** What is known to exist now, to be stored in place of the prior state. */
  readonly state: ResourceState | null;
  /** The plugin gave no answer, so it may have done more than `state` shows. */
  readonly interrupted: boolean;

  constructor(failure: PluginError, state: ResourceState | null) {
    super(failure.message, failure);
    this.state = state;
    this.interrupted = failure.diagnostics.length === 0;
  }
}

/** The error for these diagnostics, if any of them is one. */
export function refusal(diagnostics: Diagnostic[]): PluginError | undefined {
  const errors = diagnostics.filter(isError);
  return errors.length > 0
    ? new PluginError(errors.map(describeDiagnostic).join('\n'), { diagnostics: errors })
    : undefined;
}

export const refuse = (summary: string): PluginError =>
  new PluginError(summary, { diagnostics: [{ severity: 'error', summary }] });
