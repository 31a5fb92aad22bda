// Checks flags and variables for likely mistakes. A value that cannot be meant is refused. A doubtful one only gets a
// warning, since a script that works must go on working.
import { existsSync, statSync } from 'node:fs';
import type { Command, Option } from 'commander';
import { nearest } from '../manifest/names.js';
import { warn } from './output/style.js';
import { UsageError } from './usage-error.js';

const TAKES_PATH = /<(file|folder|path|program)>/;
const STARTS_AT_HOME = /^(~|\$HOME|\$\{HOME\})(\/|$)/;
/** An empty value must not mean the default for these: that could open another store, or print a key on stdout. */
const NEVER_EMPTY = new Set<unknown>(['--data-dir', '--out', '--pem', '--run-as']);
const SHORTEST_SILENCE_MS = 3000;

const ON = /^(1|true|t|yes|y|on|enabled?)$/i;
export const OFF = /^(|0|false|f|no|n|off|disabled?|none)$/i;

const takesNothing = (value: unknown): string | undefined =>
  value === 0 ? 'is 0, which means none and not "no limit"; leave it out for the default' : undefined;

const isOpenKey = (path: unknown): string | undefined =>
  existsSync(String(path)) && statSync(String(path)).mode & 0o004
    ? 'can be read by every user, and so by apps on a host stack; take that away with chmod o-r'
    : undefined;

const DOUBTS: Record<string, (value: unknown) => string | undefined> = {
  '--memory-mb': takesNothing,
  '--disk-mb': takesNothing,
  '--containers': takesNothing,
  '--image-cache-mb': takesNothing,
  '--transfer-key-file': isOpenKey,
  '--instance-ca-key-file': isOpenKey,
  '--address': (value) =>
    /^[0.:]+$/.test(String(value))
      ? 'is the address that routers dial, so only one on this machine will reach the instances'
      : undefined,
  '--lost-after': (value) =>
    Number(value) < SHORTEST_SILENCE_MS
      ? 'is so short that healthy cells, which speak once a second, will count as lost'
      : undefined,
  '--docker-config': (value) =>
    value && !existsSync(value as string) ? 'names nothing, so it gives no logins' : undefined,
  '--server': (value) =>
    /\/\/[^/,]*(@|\/[^/,\s])/.test(String(value)) ? 'has a path or a user, which skep does not send' : undefined,
};

function checkValue(command: Command, option: Option): void {
  const source = command.getOptionValueSource(option.attributeName());
  if (source !== 'cli' && source !== 'env') return;
  const name = source === 'env' ? option.envVar! : option.long!;
  const value: unknown = command.getOptionValue(option.attributeName());
  if (source === 'env' && typeof value === 'boolean' && !ON.test(process.env[name]!)) {
    throw new UsageError(`${name} takes true or false, not ${JSON.stringify(process.env[name])}`);
  }
  if (value === '' && NEVER_EMPTY.has(option.long))
    throw new UsageError(`${name} is empty: give it a value, or drop it`);
  for (const path of TAKES_PATH.test(option.flags) ? [value].flat().map(String) : []) {
    if (STARTS_AT_HOME.test(path) && !existsSync(path))
      throw new UsageError(`${name}: no shell has filled in the start of ${path}; write the whole path`);
  }
  const doubt = DOUBTS[option.long!]?.(value);
  if (doubt) warn(`${name} ${doubt}`);
}

/** A daemon's `preAction` hook. It names only near misses, since one environment often serves several commands. */
export function checkVariables({ options }: Command): void {
  const short = (variable: string): string => variable.slice('SKEP_'.length).toLowerCase();
  const known = options.flatMap(({ long = '' }) => long.slice('--'.length).replaceAll('-', '_'));
  for (const variable of Object.keys(process.env).filter((name) => name.startsWith('SKEP_'))) {
    const meant = known.includes(short(variable)) ? undefined : nearest(short(variable), known);
    if (meant?.close) warn(`${variable} means nothing to skep; did you mean SKEP_${meant.name.toUpperCase()}?`);
  }
}

/** `several` says how users give a flag more than one value, if they can. */
export type Flag = Option & { several?: 'repeated' | 'with-commas' };

function checkRepeats({ long, required, variadic, several }: Flag): void {
  if (!required || variadic || several === 'repeated') return;
  const dashes = process.argv.indexOf('--');
  const words = process.argv.slice(0, dashes < 0 ? undefined : dashes);
  const values = words.flatMap((word, at) =>
    word === long ? [words[at + 1]] : word.startsWith(`${long}=`) ? [word.slice(`${long}=`.length)] : [],
  );
  const advice = several === 'with-commas' ? '; for several, write one list with commas' : '';
  if (new Set(values).size > 1) warn(`${long} is given again, and only the last counts${advice}`);
}

/** A `preAction` hook. */
export function checkFlags(command: Command): void {
  for (const option of command.options) {
    checkValue(command, option);
    checkRepeats(option);
  }
}
