import type { State } from '../../state/state.js';
import { type App, revisionKey, revisions, type ServiceLrp } from '../records.js';

/** The usual ports of mail, SSH, DNS, LDAP, databases, caches and message brokers. */
const OTHER_PROTOCOLS = new Set([
  22, 25, 53, 389, 587, 1025, 1433, 1521, 1883, 2181, 3306, 4222, 5432, 5433, 5672, 6379, 6432, 9042, 9092, 11_211,
  26_257, 27_017, 50_051,
]);

/** A manifest need not say, so without a sign either way a service counts as a web server, which most are. */
export function speaksHttp(state: State, app: App, { revision, service }: ServiceLrp): boolean | undefined {
  const found = revisions.get(state, revisionKey(app.name, revision))?.services.find(({ name }) => name === service);
  if (found?.spec.port === undefined) return undefined;
  const { routes = [], spec } = found;
  if (spec.health?.http !== undefined || routes.some((route) => 'host' in route)) return true;
  return routes.length === 0 && !spec.volumes && !OTHER_PROTOCOLS.has(found.spec.port);
}
