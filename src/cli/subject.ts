import { UsageError } from './usage-error.js';

/** `APP` or `APP/NAME`, as commands take them. */
export function parseSubject(text: string): { app: string; name?: string } {
  const [, app, name] = /^([\w-]+)(?:\/([\w-]+))?$/.exec(text) ?? [];
  if (app === undefined)
    throw new UsageError(`expected APP or APP/NAME, such as shop/web, not ${JSON.stringify(text)}`);
  return { app, name };
}

/** `APP/SERVICE`, as the volume commands take it. */
export function parseService(text: string): { app: string; service: string } {
  const [, app, service] = /^([\w-]+)\/([\w-]+)$/.exec(text) ?? [];
  if (app === undefined || service === undefined)
    throw new UsageError(`expected APP/SERVICE, such as shop/db, not ${JSON.stringify(text)}`);
  return { app, service };
}
