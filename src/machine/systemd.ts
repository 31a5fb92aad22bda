import { existsSync } from 'node:fs';
import { run } from './system.js';

export const OLDEST_SYSTEMD = 249;

export const systemctl = (...args: string[]): Promise<string> => run('systemctl', args);

/** `undefined` on a machine that systemd has not booted. */
export async function systemdVersion(): Promise<number | undefined> {
  return existsSync('/run/systemd/system') ? Number(/\d+/.exec(await systemctl('--version'))?.[0]) : undefined;
}

export const hasCgroupsVersion2 = (): boolean => existsSync('/sys/fs/cgroup/cgroup.controllers');

/** A property that systemd prints several times has a line for each. */
export async function propertiesOf<Name extends string>(unit: string, ...names: Name[]): Promise<Record<Name, string>> {
  const lines = (await systemctl('show', `--property=${names.join()}`, unit)).split('\n');
  const valueOf = (name: string): string =>
    lines.flatMap((line) => (line.startsWith(`${name}=`) ? line.slice(name.length + 1) : [])).join('\n');
  return Object.fromEntries(names.map((name) => [name, valueOf(name)])) as Record<Name, string>;
}

function messageIn(line: string): string {
  try {
    const { msg, cause } = JSON.parse(line) as { msg: string; cause?: string };
    return cause ? `${msg}: ${cause}` : msg;
  } catch {
    return line;
  }
}

/** The last few things that a daemon itself has logged since then, each once. */
export async function lastLogLinesOf(unit: string, since: Date): Promise<string[]> {
  const from = `--since=@${Math.floor(since.getTime() / 1000)}`;
  const identifier = `--identifier=${unit.replace('.service', '')}`;
  await run('journalctl', ['--sync']).catch(() => {});
  const log = await run('journalctl', [identifier, from, '--lines=30', '--output=cat', '--quiet']).catch(() => '');
  return [...new Set(log.split('\n').filter(Boolean).map(messageIn))].slice(-5);
}
