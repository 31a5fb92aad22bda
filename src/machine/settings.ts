// A daemon's settings: a file of SKEP_* variables for systemd's `EnvironmentFile`, which the operator may edit.
import { existsSync } from 'node:fs';
import { defaultDataFolder, type Role, SERVER_PORT, settingsFile } from './layout.js';
import { readIfThere } from './system.js';

export type Settings = Record<string, string | undefined>;

export function firstSettings(role: Role): Settings {
  if (role === 'server') return { SKEP_LISTEN: `0.0.0.0:${SERVER_PORT}` };
  if (role === 'cell') return { SKEP_STACK: 'host=host', SKEP_MEMBERS_ONLY: 'true' };
  const everywhere = existsSync('/proc/net/if_inet6') ? '[::]' : '0.0.0.0';
  return { SKEP_LISTEN: `${everywhere}:80`, SKEP_TLS_LISTEN: `${everywhere}:443`, SKEP_MEMBERS_ONLY: 'true' };
}

export function settingsHeader(role: Role): string {
  return `# Each flag of \`skep ${role} --help\` has a variable. After a change, run \`sudo skep install\`.\n`;
}

const ASSIGNMENT = /^[ \t]*(\w+)[ \t]*=[ \t]*(.*?)\s*$/;

/** Reads values of one line, bare or in quotes. Node's own parser would end a bare one at a `#`, as systemd does not. */
export function parseSettings(text: string): Settings {
  const assignments = text.split('\n').flatMap((line): [string, string][] => {
    const [, name, value = ''] = ASSIGNMENT.exec(line) ?? [];
    const [, literal, escaped = value] = /^'(.*)'$|^"(.*)"$/.exec(value) ?? [];
    return name ? [[name, literal ?? escaped.replaceAll(/\\(.)/g, '$1')]] : [];
  });
  return Object.fromEntries(assignments);
}

function format(value: string): string {
  return /^[\w.,:/=@[\]-]*$/.test(value) ? value : `"${value.replaceAll(/["\\`$]/g, '\\$&')}"`;
}

export function withoutSetting(text: string, name: string): string {
  return text
    .split('\n')
    .filter((line) => ASSIGNMENT.exec(line)?.[1] !== name)
    .join('\n');
}

/** Sets those that have a value, and leaves every other line as it is. */
export function withSettings(text: string, settings: Settings): string {
  const present = parseSettings(text);
  let changed = text;
  for (const [name, value] of Object.entries(settings)) {
    if (value === undefined || present[name] === value) continue;
    changed = `${withoutSetting(changed, name).replace(/(?<=[^\n])$/, '\n')}${name}=${format(value)}\n`;
  }
  return changed;
}

export const readSettings = (role: Role): Settings => parseSettings(readIfThere(settingsFile(role)) ?? '');

export function dataFolderOf(role: Role, settings = readSettings(role)): string {
  return settings.SKEP_DATA_DIR || defaultDataFolder(role);
}
