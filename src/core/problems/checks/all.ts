import type { MakeCheck } from '../check.js';
import { addressCheck, deployCheck, jobCheck, resourceCheck } from './apps.js';
import { backupCheck, repositoryCheck } from './backups.js';
import { cellCheck, drainCheck } from './cells.js';
import { serverCertificateCheck } from './certificates.js';
import { clockCheck, holdCheck, routerCheck, serverCheck } from './cluster.js';
import { auctioneerCheck, locketCheck } from './diego.js';
import { cellConditionCheck, serverDiskCheck } from './disks.js';
import { instanceCheck } from './instances.js';
import { orderCheck } from './orders.js';
import { networkCheck } from './network.js';
import { deliveryCheck, setAsideCheck } from './own.js';
import { unplacedInstanceCheck, unplacedTaskCheck } from './placement.js';
import { routeCheck } from './routes.js';

/** Every source of problems, each under a name of one word. docs/reference/problems.md lists what they find. */
export const CHECKS: Readonly<Record<string, MakeCheck>> = {
  address: addressCheck,
  auctioneer: auctioneerCheck,
  backup: backupCheck,
  cell: cellCheck,
  'cell-condition': cellConditionCheck,
  clock: clockCheck,
  delivery: deliveryCheck,
  deploy: deployCheck,
  drain: drainCheck,
  hold: holdCheck,
  instances: instanceCheck,
  job: jobCheck,
  locket: locketCheck,
  order: orderCheck,
  network: networkCheck,
  repository: repositoryCheck,
  resource: resourceCheck,
  router: routerCheck,
  routes: routeCheck,
  server: serverCheck,
  'server-certificate': serverCertificateCheck,
  'server-disk': serverDiskCheck,
  'set-aside': setAsideCheck,
  'unplaced-instances': unplacedInstanceCheck,
  'unplaced-tasks': unplacedTaskCheck,
};
