import { HttpError } from './http-error.js';
import type { Route } from './route.js';

export interface Match {
  /** Those of this path, one for each method. */
  readonly routes: readonly Route[];
  readonly params: Readonly<Record<string, string>>;
}

function decodeSegment(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    throw new HttpError(400, 'InvalidRequest', 'the path is not valid percent-encoding');
  }
}

export class RouteTable {
  readonly #exact = new Map<string, Match>();
  readonly #patterns: { pattern: RegExp; routes: Route[] }[] = [];

  constructor(all: readonly Route[]) {
    for (const path of new Set(all.map((route) => route.path))) {
      const routes = all.filter((route) => route.path === path);
      if (!path.includes(':')) this.#exact.set(path, { routes, params: {} });
      else this.#patterns.push({ pattern: new RegExp(`^${path.replace(/:(\w+)/g, '(?<$1>[^/]+)')}$`), routes });
    }
  }

  find(path: string): Match | undefined {
    const exact = this.#exact.get(path);
    if (exact) return exact;
    for (const { pattern, routes } of this.#patterns) {
      const found = pattern.exec(path)?.groups;
      if (!found) continue;
      return {
        routes,
        params: Object.fromEntries(Object.entries(found).map(([name, text]) => [name, decodeSegment(text)])),
      };
    }
    return undefined;
  }
}
