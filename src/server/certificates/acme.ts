// The client of an ACME CA. Import this only when there is an order: the library takes a while to load.
// It comes first, since it loads what the library's certificate code needs. package.json has the two share that code,
// because two versions of it would register their algorithms over each other's.
export { certificateRequest } from '../../platform/certificates/signing.js';
import acme from 'acme-client';
import { errorOf, type Trouble } from './ca-error.js';

function retryAfterMsOf(header: unknown): number | undefined {
  return (/^\d+$/.test(String(header)) ? Number(header) * 1000 : Date.parse(String(header)) - Date.now()) || undefined;
}

// The library would sleep through failures where nobody sees them, and drop their types.
acme.axios.interceptors.request.clear();
acme.axios.interceptors.response.clear();
acme.axios.interceptors.response.use((response) => {
  const { status, headers } = response;
  const trouble = typeof response.data === 'object' ? (response.data as Trouble | undefined) : undefined;
  if (status < 400 || String(trouble?.type).endsWith(':badNonce')) return response;
  throw errorOf(
    trouble,
    `${response.config.url} answers with status ${status}`,
    retryAfterMsOf(headers['retry-after']),
  );
});
Object.assign(acme.axios.defaults, { timeout: 30_000, maxContentLength: 1 << 20 });

export type Account = acme.Client;

/** Registers the key, or finds its account and brings the address up to date. */
export async function openAccount(directoryUrl: string, accountKey: string, email: string): Promise<Account> {
  const client = new acme.Client({ directoryUrl, accountKey });
  await client.createAccount({ termsOfServiceAgreed: true, contact: [`mailto:${email}`] });
  return client;
}
