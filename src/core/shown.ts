import { withoutUrlCredentials } from '../api/url-secrets.js';

const MAX_TEXT = 1000;

export function shortened(text: string): string {
  return text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT)}…` : text;
}

/** Text from a workload or a user as a reader may see it: short, and without the credentials of its URLs. */
export function shown(text: string): string {
  return shortened(withoutUrlCredentials(text));
}
