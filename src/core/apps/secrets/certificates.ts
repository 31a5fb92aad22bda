import type { Change } from '../../decision.js';
import type { State } from '../../state/state.js';
import { secrets } from './secrets.js';

export function holdsCertificateAndKey(value: string): boolean {
  return value.includes('-----BEGIN CERTIFICATE-----') && /-----BEGIN (RSA |EC )?PRIVATE KEY-----/.test(value);
}

/** The value of the secret APP/NAME, if it is a certificate with its key: a router may see no other kind. */
export function certificateOf(state: State, key: string): string | undefined {
  const value = secrets.get(state, key)?.value;
  return value !== undefined && holdsCertificateAndKey(value) ? value : undefined;
}

/** The APP/NAME for which `certificateOf` may answer differently after this change. */
export function certificateChangedBy(change: Change): string | undefined {
  return change.kind === 'document' && change.table.name === secrets.name ? change.key : undefined;
}
