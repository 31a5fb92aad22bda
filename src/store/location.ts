import type { Backend, RestoreTarget } from './backend.js';

export type Location =
  { readonly kind: 'sqlite'; readonly path: string } | { readonly kind: 'postgres'; readonly url: string };

/** Without the password, or any parameter that might hold one. */
export function describeLocation(location: Location): string {
  if (location.kind === 'sqlite') return location.path;
  const [, address = ''] = /^[^/]*\/\/(?:.*@)?([^?#]*)/s.exec(location.url) ?? [];
  return `postgres://${address}`;
}

async function naming<Opened>(location: Location, open: () => Promise<Opened>): Promise<Opened> {
  try {
    return await open();
  } catch (cause) {
    throw new Error(`cannot open ${describeLocation(location)}: ${(cause as Error).message}`, { cause });
  }
}

// Each driver is loaded only by those who use it.

export function openBackend(location: Location): Promise<Backend> {
  return naming<Backend>(location, async () =>
    location.kind === 'sqlite'
      ? new (await import('./sqlite/backend.js')).SqliteBackend(location.path)
      : (await import('./postgres/backend.js')).PostgresBackend.open(location.url),
  );
}

export function openRestoreTarget(location: Location): Promise<RestoreTarget> {
  return naming(location, async () =>
    location.kind === 'sqlite'
      ? (await import('./sqlite/restore-target.js')).openSqliteTarget(location.path)
      : (await import('./postgres/restore-target.js')).openPostgresTarget(location.url),
  );
}
