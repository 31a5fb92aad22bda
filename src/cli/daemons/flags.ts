import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDurationMs } from '../../manifest/units.js';
import type { Address } from '../../platform/addresses.js';
import { checkFlags, checkVariables, OFF } from '../flag-checks.js';
import { needLinux } from '../linux.js';
import { flag, repeatable, variableOf } from '../options.js';

export function parseAddress(text: string): Address {
  const [, bracketed, plain, port] = /^(?:\[([^\]]+)\]|([^:]*)):(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535)
    throw new InvalidArgumentError('Write HOST:PORT, such as 127.0.0.1:8889.');
  return { host: bracketed ?? (plain || '0.0.0.0'), port: Number(port) };
}

export function parseDuration(text: string): number {
  const ms = parseDurationMs(text);
  if (!ms) throw new InvalidArgumentError('Write a duration, such as 10s or 1m30s.');
  return ms;
}

export function parseName(text: string): string {
  if (!/^[\w.-]{1,255}$/.test(text)) throw new InvalidArgumentError('Use letters, digits, ".", "_" and "-".');
  return text;
}

/** A list is given by repeating its flag, or with commas, which is the only way in an environment variable. */
export function parseList(text: string, earlier: string[] = []): string[] {
  return [
    ...earlier,
    ...text
      .split(',')
      .map((item) => item.trim())
      .filter((item) => item !== ''),
  ];
}

export function listenFlag(): Option {
  const address: Address = { host: '127.0.0.1', port: 8889 };
  return flag('--listen <host:port>', 'the address on which the server serves its API')
    .argParser(parseAddress)
    .default(address, '127.0.0.1:8889');
}

export function pluginDirFlag(): Option {
  return repeatable(
    flag('--plugin-dir <folder>', 'a folder of Terraform providers and provisioners that apps may use'),
    parseList,
  );
}

/** A flag without a value. Commander would count its variable as set whatever it holds, `SKEP_INSECURE=false` too. */
export function toggle(flags: string, description: string): Option {
  const option = flag(flags, description);
  const written = process.env[variableOf(option)];
  return written !== undefined && OFF.test(written) ? new Option(flags, description) : option;
}

export interface DaemonFlags {
  dataDir?: string;
  insecure?: boolean;
}

export function daemonCommand(program: Command, name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .hook('preAction', () => needLinux(`skep ${name}`))
    .hook('preAction', checkFlags)
    .hook('preAction', checkVariables)
    .addOption(flag('--data-dir <folder>', `the folder for the daemon's state (default: ~/.local/state/skep/${name})`))
    .addOption(toggle('--insecure', 'turn off TLS and authentication; allowed only on loopback addresses'));
}
