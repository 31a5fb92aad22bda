// Routers, servers, clocks, and a store that went back in time.
import { formatSpan } from '../../../api/format.js';
import { clockOffsets } from '../../cells/clocks.js';
import { holds } from '../../hold/hold.js';
import { routerConditions, routers, routerStatusOf } from '../../routing/routers.js';
import { servers } from '../../servers/servers.js';
import { isoTime } from '../../time.js';
import { type Finding, tableCheck } from '../check.js';

export const holdCheck = tableCheck(holds, (_state, key, { cause, sinceNs }): Finding[] => {
  if (key !== 'cluster') return [];
  return [
    {
      type: 'held',
      severity: 'critical',
      message: 'The cluster is held',
      since: sinceNs && isoTime(BigInt(sinceNs)),
      cause: `The store went back in time (${cause}). Nothing is stopped until \`skep resume\`.`,
      remedy: 'Compare with `skep resume --dry-run`, then run `skep resume`.',
    },
  ];
});

const ROUTER_CAUSES = {
  disconnected: 'The server has no link to it. It may be serving its last routes.',
  stopped: 'It was shut down, so traffic that is sent to it fails.',
  lost: 'The server hears nothing from it. Traffic that is sent to it may fail.',
};

export const routerCheck = tableCheck(
  routers,
  (state, routerName, router): Finding[] => {
    const status = routerStatusOf(state, router);
    if (status === 'ready') return [];
    return [
      {
        routerName,
        type: `router-${status}`,
        severity: status === 'lost' ? 'critical' : 'warning',
        message: `is ${status}`,
        since: router.goneSinceNs && isoTime(BigInt(router.goneSinceNs)),
        cause: ROUTER_CAUSES[status],
        remedy: `Check its machine and its \`skep router\`. If it is gone for good, run \`skep routers remove ${routerName}\`.`,
        topic: `link:router ${routerName}`,
      },
    ];
  },
  [routerConditions],
);

export const serverCheck = tableCheck(servers, (_state, serverName, { status, since, successor }): Finding[] => {
  if (status === 'active' || status === 'standby') return [];
  const remedy = `Start it again, and it will stand by. If it is gone for good, run \`skep servers remove ${serverName}\`.`;
  const about = { serverName, severity: 'warning', since, remedy, topic: `link:server ${serverName}` } as const;
  if (successor !== undefined) {
    const cause = 'It was active, and stopped renewing its lease on the database.';
    return [{ ...about, type: 'takeover', message: `is lost, and ${successor} took over`, cause, alert: 'at-once' }];
  }
  const what = status === 'lost' ? 'It was a standby, and has stopped polling the database' : 'It was shut down';
  return [{ ...about, type: `server-${status}`, message: `is ${status}`, cause: `${what}, so it cannot take over.` }];
});

export const clockCheck = tableCheck(clockOffsets, (_state, _key, { aheadMs, ...machine }) => [
  {
    ...machine,
    type: 'clock-wrong',
    severity: 'warning',
    message: `has a clock that is ${formatSpan(Math.abs(aheadMs))} ${aheadMs > 0 ? 'ahead of' : 'behind'} the server's`,
    cause: 'One of the two clocks is wrong. That puts logs out of order, and can make certificates count as invalid.',
    remedy: 'Set both machines by NTP, as with `timedatectl set-ntp true`.',
  },
]);
