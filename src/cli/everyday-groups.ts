// The commands that people wait for many times a day. Each group here makes all of them a little slower to start.
import type { CommandGroup } from './program.js';

export const APPS: CommandGroup = [
  ['init', 'plan', 'apply', 'status', 'scale', 'restart', 'rollback', 'history', 'remove'],
  () => import('./commands/apps.js'),
];
export const SECRETS: CommandGroup = [['secret', 'local-ca'], () => import('./commands/secrets.js')];
export const WORK: CommandGroup = [['run', 'logs'], () => import('./commands/work.js')];
export const PROBLEMS: CommandGroup = [
  ['problems', 'alerts', 'routers', 'servers'],
  () => import('./commands/problems.js'),
];
export const CELLS: CommandGroup = [
  ['cells', 'drain', 'uncordon', 'rebalance', 'why', 'resume'],
  () => import('./commands/cells.js'),
];

export const EVERYDAY_GROUPS = [APPS, SECRETS, WORK, PROBLEMS, CELLS];
