import { withoutUrlCredentials } from './redaction.js';

const MAX_TEXT = 1000;

/** A text from a workload or a user, made fit for a reader and for a list. */
export function shown(text: string): string {
  const safe = withoutUrlCredentials(text);
  return safe.length > MAX_TEXT ? `${safe.slice(0, MAX_TEXT)}…` : safe;
}
