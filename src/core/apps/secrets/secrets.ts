// An app's secrets. They may be set before its first apply, and outlive its removal as its volumes do.
import * as z from 'zod';
import { secretInfo, type SecretInfo } from '../../../api/apps/secrets.js';
import { referencesIn } from '../../../manifest/late-values.js';
import type { State } from '../../state/state.js';
import { Table } from '../../state/table.js';
import type { Revision, Values } from '../records.js';

const storedSecret = secretInfo.omit({ app: true, name: true }).extend({ value: z.string() });
export type Secret = Readonly<z.infer<typeof storedSecret>>;

/** By APP/NAME. */
export const secrets = new Table<Secret>('secret', storedSecret);
const secretsOfApp = secrets.index((_, key) => key.split('/')[0]);

const PREFIX = 'secrets.';

export function secretReference(name: string): string {
  return PREFIX + name;
}

export function secretValue(state: State, app: string, name: string): string | undefined {
  return secrets.get(state, `${app}/${name}`)?.value;
}

export function describeUnset(app: string, name: string): string {
  return `the secret ${name} is not set. Set it with: skep secret set ${app}/${name}`;
}

/** The names of the secrets that a revision puts into its work. */
export function secretsIn(content: Revision): string[] {
  return referencesIn(content).flatMap((reference) =>
    reference.startsWith(PREFIX) ? reference.slice(PREFIX.length) : [],
  );
}

/** The names of the secrets that its routes take certificates from. */
export function certificatesIn({ services }: Revision): string[] {
  const routes = services.flatMap((service) => service.routes ?? []);
  return [...new Set(routes.flatMap((route) => ('host' in route && route.tls) || []))];
}

/** The hosts whose routes take their certificate from this secret. */
export function hostsCertifiedBy({ services }: Revision, name: string): string[] {
  const routes = services.flatMap((service) => service.routes ?? []);
  return routes.flatMap((route) => ('host' in route && route.tls === name ? route.host : []));
}

/** The secrets that a revision uses, as they are now or are about to be. */
export function currentSecrets(
  state: State,
  app: string,
  content: Revision,
  given: readonly { name: string; value: string }[] = [],
): Values {
  const valueOf = (name: string): string | undefined =>
    given.find((secret) => secret.name === name)?.value ?? secretValue(state, app, name);
  const known = secretsIn(content).filter((name) => valueOf(name) !== undefined);
  return Object.fromEntries(known.map((name) => [secretReference(name), valueOf(name)!]));
}

export function onlySecrets(values: Values): Values {
  return Object.fromEntries(Object.entries(values).filter(([reference]) => reference.startsWith(PREFIX)));
}

export function listSecrets(state: State, only?: string): SecretInfo[] {
  const keys = [...(only === undefined ? secrets.all(state) : secretsOfApp(state, only)).keys()];
  return keys.sort().map((key) => {
    const [[app, name], { version, updatedAt, by }] = [key.split('/'), secrets.get(state, key)!];
    return { app: app!, name: name!, version, updatedAt, by };
  });
}
