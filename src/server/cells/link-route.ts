import { CELL_LINK_PATH } from '../../api/link.js';
import { linkRoute } from '../http/link-route.js';
import type { UpgradeRoute } from '../http/route.js';
import type { ServerParts } from '../parts.js';

export function cellLinkRoute(parts: ServerParts): UpgradeRoute {
  return linkRoute({ path: CELL_LINK_PATH, roles: ['cell'] }, parts.cells, parts);
}
