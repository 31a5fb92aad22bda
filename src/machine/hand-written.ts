// Takes over from a unit that someone wrote by hand, as the first release's docs said to.
import { type Role, unitOf } from './layout.js';
import { parseSettings, type Settings, settingsHeader, withoutSetting, withSettings } from './settings.js';
import { readIfThere } from './system.js';
import { propertiesOf } from './systemd.js';

/** As `systemctl show` prints them. */
export interface HandWritten {
  readonly ExecStart: string;
  readonly Environment: string;
  readonly User: string;
}

const LISTS = ['SKEP_LABEL', 'SKEP_TAG', 'SKEP_STACK', 'SKEP_PLUGIN_DIR', 'SKEP_TRUSTED_PROXIES'];

function variablesIn(environment: string): Settings {
  const words = environment.match(/"(?:[^"\\]|\\.)*"|\S+/g) ?? [];
  return parseSettings(words.map((word) => word.replace(/^"(\w+)=/, '$1="')).join('\n'));
}

function flagsAsVariables(flags: string): Settings {
  const variables: Settings = {};
  // systemd shows the words without their quotes, so a value lasts until the next flag.
  for (const [, flag, value = 'true'] of flags.matchAll(/--([\w-]+)(?:[= ](?!--)(.*?))?(?= --|$)/g)) {
    const name = `SKEP_${flag!.replaceAll('-', '_').toUpperCase()}`;
    variables[name] = LISTS.includes(name) && variables[name] ? `${variables[name]},${value}` : value;
  }
  return variables;
}

/** The settings with which the daemon does what it did under that unit. `files` is the text of its environment files. */
export function settingsFrom(role: Role, { ExecStart, Environment, User }: HandWritten, files: string): string {
  const refusal = (why: string): Error => new Error(`cannot take over from ${unitOf(role)}: ${why}`);
  const command = new RegExp(`argv\\[\\]=(?:\\S+ )*?\\S*skep(?:\\.js)? ${role}((?: --.*?)?) ; `).exec(ExecStart);
  if (!command || /argv\[\]=\S*sh -/.test(ExecStart)) throw refusal(`make its ExecStart a plain \`skep ${role}\``);

  const base = withSettings(settingsHeader(role), variablesIn(Environment)) + files;
  const known = parseSettings(base);
  const flags = command[1]!.replaceAll(
    /\$\{(\w+)\}|(?<= )\$(\w+)/g,
    (_, a?: string, b?: string) => known[a ?? b!] ?? '',
  );
  const text = withSettings(base, flagsAsVariables(flags.trim()));

  const { SKEP_DATA_DIR: folder, SKEP_RUN_AS: runAs } = parseSettings(text);
  if (!folder?.startsWith('/')) throw refusal('name its data folder in it, with --data-dir and a whole path');
  if (role !== 'cell' && /^\/(home|root)\//.test(folder)) {
    throw refusal(`the new unit cannot see ${folder}. Move that to /var/lib/skep-${role}, and change its --data-dir.`);
  }
  // The cell becomes root, and its apps stay who they were.
  const user = role === 'cell' && User !== '' && User !== 'root' && !runAs ? User : undefined;
  return withSettings(withoutSetting(text, 'SKEP_JOIN_TOKEN'), { SKEP_RUN_AS: user });
}

export async function settingsOfHandWritten(role: Role): Promise<string> {
  const unit = await propertiesOf(unitOf(role), 'ExecStart', 'Environment', 'EnvironmentFiles', 'User', 'DropInPaths');
  const override = unit.DropInPaths.split(' ').find(
    (path) => path && /^\s*ExecStart\s*=/m.test(readIfThere(path) ?? ''),
  );
  if (override) throw new Error(`cannot take over from ${unitOf(role)}: move the ExecStart of ${override} into it`);
  const paths = unit.EnvironmentFiles.match(/^.+(?= \(ignore_errors)/gm) ?? [];
  return settingsFrom(role, unit, paths.map((path) => `${readIfThere(path)?.trimEnd() ?? ''}\n`).join(''));
}
