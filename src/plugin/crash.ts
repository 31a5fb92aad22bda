import { describeDiagnostic, diagnosticOf } from './diagnostics.js';
import { maskRecentSecrets } from './sdk/secrets.js';

/**
 * Ends a plugin over an error that nothing caught, in a way that Terraform shows. Node's own report would reach only
 * the log, and prints every property of the error, such as a request's headers.
 */
export function crash(error: unknown, inPlaceOfHandshake?: (line: string) => void): void {
  if (process.listenerCount('uncaughtException') > 0 || process.hasUncaughtExceptionCaptureCallback()) return;
  const cause = maskRecentSecrets(describeDiagnostic(diagnosticOf(error)));
  const frames = (error instanceof Error && error.stack?.match(/^ +at .*\n?/gm)) || [];
  // Terraform shows stderr from the line with which a Go program would crash.
  process.stderr.write(`panic: ${cause}\n${maskRecentSecrets(frames.join(''))}\n`);
  // Of a plugin that never started, it shows only the first line of stdout, and only if that is no handshake's shape.
  inPlaceOfHandshake?.(`${cause.replace(/[\s|]+/g, ' ')}\n`);
  process.exit(1);
}
