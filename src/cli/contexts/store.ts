// A context is a credentials file with a name. Each has a file of its own, so two commands at once lose nothing.
import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { formatCredentials, readCredentials } from '../../client/credentials.js';
import type { Target } from '../../client/target.js';
import { causeOf } from '../../platform/errors.js';
import { readVersionedFile, writeVersionedFile } from '../../platform/versioned-file.js';
import { stateFolder } from '../target.js';
import { UsageError } from '../usage-error.js';

const FORMAT_VERSION = 1;
/** No capitals, since a Mac would take `Prod.json` and `prod.json` for one file. */
const NAME = /^[a-z\d][a-z\d._-]{0,99}$/;

/** The context that is always there: the `skep dev` or the server of this machine. */
export const LOCAL_CONTEXT = 'local';

export interface Context {
  readonly name: string;
  readonly target: Target;
  /** The cluster's machines, each as `ssh` takes it. */
  readonly machines: readonly string[];
  /** The cell on each of those machines, where that is known. */
  readonly cells?: Readonly<Record<string, string | undefined>>;
}

const contextsFolder = (): string => join(stateFolder(), 'contexts');
const currentFile = (): string => join(stateFolder(), 'current-context.json');

export const contextFile = (name: string): string => join(contextsFolder(), `${name}.json`);

function write(path: string, content: object): void {
  try {
    mkdirSync(stateFolder(), { recursive: true });
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  } catch (cause) {
    throw new Error(`cannot write ${path}: ${causeOf(cause)}`, { cause });
  }
  writeVersionedFile(path, { version: FORMAT_VERSION, ...content });
}

/** The saved ones, so not `local`. */
export function contextNames(): string[] {
  const files = existsSync(contextsFolder()) ? readdirSync(contextsFolder()) : [];
  return files
    .filter((file) => file.endsWith('.json'))
    .map((file) => file.slice(0, -'.json'.length))
    .filter((name) => NAME.test(name) && name !== LOCAL_CONTEXT)
    .sort();
}

export function requireContext(name: string): void {
  const names = [LOCAL_CONTEXT, ...contextNames()];
  if (!names.includes(name))
    throw new UsageError(`there is no context "${name}". The contexts are: ${names.join(', ')}`);
}

export function checkContextName(name: string): void {
  if (name === LOCAL_CONTEXT) throw new UsageError(`the context ${name} always means this machine: take another name`);
  if (!NAME.test(name)) {
    throw new UsageError(`a context's name is made of small letters, digits, ".", "_" and "-", unlike "${name}"`);
  }
}

export function readContext(name: string): Context {
  requireContext(name);
  const target = readCredentials(contextFile(name));
  const { machines, cells } = readVersionedFile(contextFile(name), FORMAT_VERSION) ?? {};
  return {
    name,
    target,
    machines: Array.isArray(machines) ? machines.map(String) : [],
    cells: cells as Context['cells'],
  };
}

export function currentContextName(): string {
  const { name } = readVersionedFile(currentFile(), FORMAT_VERSION) ?? { name: LOCAL_CONTEXT };
  if (typeof name !== 'string') throw new Error(`${currentFile()} names no context: delete it`);
  return name;
}

export function useContext(name: string): void {
  requireContext(name);
  if (currentContextName() !== name) write(currentFile(), { name });
}

/** It takes the place of any with its name. */
export function writeContext({ name, target, machines, cells }: Context): void {
  checkContextName(name);
  // Both throw rather than let a newer skep's files be changed.
  currentContextName();
  if (existsSync(contextFile(name))) readContext(name);
  write(contextFile(name), { ...(JSON.parse(formatCredentials(target)) as object), machines, cells });
}

/** With one more machine, or with news of which cell it has. */
export function withMachine(context: Context, destination: string, cellId: string | undefined): Context {
  const machines = [...new Set([...context.machines, destination])];
  return { ...context, machines, cells: { ...context.cells, [destination]: cellId } };
}

/** Without the machine that has this cell. */
export function withoutCell(context: Context, cellId: string): Context {
  const machines = context.machines.filter((destination) => context.cells?.[destination] !== cellId);
  return { ...context, machines, cells: Object.fromEntries(machines.map((one) => [one, context.cells?.[one]])) };
}

/** Writes a context, and makes it current. */
export function saveContext(context: Context): void {
  writeContext(context);
  useContext(context.name);
}

/** If it was current, `local` takes its place: never another cluster, which nobody has chosen. */
export function removeContext(name: string): void {
  checkContextName(name);
  requireContext(name);
  if (currentContextName() === name) useContext(LOCAL_CONTEXT);
  rmSync(contextFile(name));
}
