import type { Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';

export function storageRoutes(_parts: ServerParts): Route[] {
  return [];
}
