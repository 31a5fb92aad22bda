import { APPS, CELLS, PROBLEMS, SECRETS, WORK } from './everyday-groups.js';
import type { CommandGroup } from './program.js';

/** In the order of the help. */
export const ALL_GROUPS: CommandGroup[] = [
  [['dev', 'cell'], () => import('./commands/daemons.js')],
  [['server'], () => import('./commands/server.js')],
  [['router'], () => import('./commands/router.js')],
  APPS,
  [['build'], () => import('./commands/builds.js')],
  [['setup', 'upgrade', 'machines', 'install', 'uninstall', 'doctor'], () => import('./commands/machines.js')],
  [['context'], () => import('./commands/contexts.js')],
  SECRETS,
  [['settings'], () => import('./commands/settings.js')],
  WORK,
  PROBLEMS,
  [['events', 'ui'], () => import('./commands/ui.js')],
  [['exec', 'forward', 'cp'], () => import('./commands/exec.js')],
  CELLS,
  [['volume'], () => import('./commands/volumes.js')],
  [['agent', 'node-config'], () => import('./commands/agent.js')],
  [['token', 'credentials'], () => import('./commands/identity.js')],
  [['backup', 'restore', 'key'], () => import('./commands/storage.js')],
  [['lrp', 'task', 'domain'], () => import('./commands/raw-model.js')],
  [['resources'], () => import('./commands/resources.js')],
  [['completion'], () => import('./commands/completion.js')],
  [['plugin'], () => import('./commands/plugin.js')],
];
