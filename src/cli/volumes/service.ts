import { UsageError } from '../usage-error.js';

/** `APP/SERVICE`, as the volume commands take it. */
export function parseService(text: string): { app: string; service: string } {
  const [, app, service] = /^([\w-]+)\/([\w-]+)$/.exec(text) ?? [];
  if (app === undefined || service === undefined)
    throw new UsageError(`expected APP/SERVICE, such as shop/db, not ${JSON.stringify(text)}`);
  return { app, service };
}
