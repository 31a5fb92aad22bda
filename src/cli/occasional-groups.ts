// Commands that only ask a server, as the everyday ones do. They have their own script, so as not to slow those down.
import type { CommandGroup } from './program.js';

export const BUILDS: CommandGroup = [['build'], () => import('./commands/builds.js')];
export const SETTINGS: CommandGroup = [['settings'], () => import('./commands/settings.js')];
export const EXEC: CommandGroup = [['exec', 'forward', 'cp'], () => import('./commands/exec.js')];
export const VOLUMES: CommandGroup = [['volume'], () => import('./commands/volumes.js')];
export const IDENTITY: CommandGroup = [['token', 'credentials'], () => import('./commands/identity.js')];
export const RAW_MODEL: CommandGroup = [['lrp', 'task', 'domain'], () => import('./commands/raw-model.js')];
export const RESOURCES: CommandGroup = [['resources'], () => import('./commands/resources.js')];

export const OCCASIONAL_GROUPS = [BUILDS, SETTINGS, EXEC, VOLUMES, IDENTITY, RAW_MODEL, RESOURCES];
