import { APPS, CELLS, PROBLEMS, SECRETS, WORK } from './everyday-groups.js';
import { BUILDS, EXEC, IDENTITY, RAW_MODEL, RESOURCES, SETTINGS, VOLUMES } from './occasional-groups.js';
import type { CommandGroup } from './program.js';

/** In the order of the help. */
export const ALL_GROUPS: CommandGroup[] = [
  [['dev', 'cell'], () => import('./commands/daemons.js')],
  [['server'], () => import('./commands/server.js')],
  [['router'], () => import('./commands/router.js')],
  APPS,
  BUILDS,
  [['setup', 'upgrade', 'machines', 'install', 'uninstall', 'doctor'], () => import('./commands/machines.js')],
  [['context'], () => import('./commands/contexts.js')],
  SECRETS,
  SETTINGS,
  WORK,
  PROBLEMS,
  [['events', 'ui'], () => import('./commands/ui.js')],
  EXEC,
  CELLS,
  VOLUMES,
  [['agent', 'node-config'], () => import('./commands/agent.js')],
  IDENTITY,
  [['backup', 'restore', 'key'], () => import('./commands/storage.js')],
  RAW_MODEL,
  RESOURCES,
  [['completion'], () => import('./commands/completion.js')],
  [['plugin'], () => import('./commands/plugin.js')],
];
