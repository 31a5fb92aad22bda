import type { Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';

export function nodeRoutes(_parts: ServerParts): Route[] {
  return [];
}
