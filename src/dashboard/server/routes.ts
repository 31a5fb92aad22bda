// The routes that the page calls. Only their types are imported, which keeps the schemas and zod out of the page.
import type * as apps from '../../api/apps/apps.js';
import type * as logs from '../../api/apps/logs.js';
import type * as runs from '../../api/apps/runs.js';
import type * as builds from '../../api/builds.js';
import type * as backups from '../../api/backups/endpoints.js';
import type * as cells from '../../api/cells.js';
import type { Endpoint } from '../../api/endpoint.js';
import type * as overview from '../../api/overview.js';
import type * as problems from '../../api/problems.js';
import type * as resources from '../../api/resources.js';
import type * as traffic from '../../api/routing/traffic.js';
import type * as routers from '../../api/routing/routers.js';
import type * as servers from '../../api/servers.js';
import type * as timeline from '../../api/timeline.js';
import type * as usage from '../../api/usage.js';
import type * as volumes from '../../api/volumes/endpoints.js';
import type * as reasons from '../../api/why.js';

type All = typeof apps &
  typeof logs &
  typeof runs &
  typeof builds &
  typeof backups &
  typeof cells &
  typeof overview &
  typeof problems &
  typeof resources &
  typeof routers &
  typeof servers &
  typeof timeline &
  typeof traffic &
  typeof usage &
  typeof volumes &
  typeof reasons;

export const ROUTES = {
  getSession: 'GET /api/v1/session',
  getOverview: 'GET /api/v1/overview',
  pageApps: 'GET /api/v1/overview/apps',
  pageCells: 'GET /api/v1/overview/cells',
  pageLrps: 'GET /api/v1/overview/lrps',
  pageTasks: 'GET /api/v1/overview/tasks',
  getCellView: 'GET /api/v1/overview/cells/:cell',
  getLrpView: 'GET /api/v1/overview/lrp',
  getTaskView: 'GET /api/v1/overview/task',
  listProblems: 'GET /api/v1/problems',
  listEndedProblems: 'GET /api/v1/problems/ended',
  listRouters: 'GET /api/v1/routers',
  listServers: 'GET /api/v1/servers',
  listEvents: 'GET /api/v1/events',
  why: 'GET /api/v1/why',
  getApp: 'GET /api/v1/apps/:app',
  listResources: 'GET /api/v1/apps/:app/resources',
  scaleService: 'PUT /api/v1/apps/:app/services/:service/instances',
  restartApp: 'POST /api/v1/apps/:app/restart',
  rollBackApp: 'POST /api/v1/apps/:app/rollback',
  getTraffic: 'GET /api/v1/apps/:app/traffic',
  getUsage: 'GET /api/v1/usage',
  getServiceHistory: 'GET /api/v1/apps/:app/services/:service/history',
  listRuns: 'GET /api/v1/apps/:app/runs',
  startRun: 'PUT /api/v1/runs/:id',
  cancelRun: 'POST /api/v1/runs/:id/cancel',
  cancelBuilds: 'POST /api/v1/apps/:app/builds/cancel',
  readLogs: 'POST /api/v1/logs',
  listVolumes: 'GET /api/v1/volumes',
  listSnapshots: 'GET /api/v1/volumes/:app/:service/snapshots',
  backUpVolumes: 'POST /api/v1/volumes/:app/:service/backup',
  getDrain: 'GET /api/v1/cells/:cell/drain',
  previewDrain: 'GET /api/v1/cells/:cell/drain/preview',
  drainCell: 'PUT /api/v1/cells/:cell/drain',
  uncordonCell: 'DELETE /api/v1/cells/:cell/drain',
} satisfies Partial<Record<keyof All, `${Endpoint['method']} /${string}`>>;

export type RouteName = keyof typeof ROUTES;
export type InputOf<Name extends RouteName> = All[Name]['input']['_output'];
export type OutputOf<Name extends RouteName> = All[Name]['output']['_output'];
