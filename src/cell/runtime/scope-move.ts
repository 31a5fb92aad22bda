// Moves running workloads out of the cgroup of a cell's service, where a cell without a scope keeps them.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { causeOf, codeOf } from '../../platform/errors.js';
import { listFiles, peek, replaceFileDurably } from '../../platform/files.js';
import { runScript } from '../programs.js';
import { pidsIn } from './oci/cgroups.js';
import { cgroupOfUnit, enterScope, OWN_LEAF } from './scope.js';

const LIMITS = ['memory.max', 'memory.swap.max', 'cpu.weight', 'cpu.max', 'pids.max'];
/** A process may fork while its group is being emptied. */
const MOST_ROUNDS = 100;

function moveProcesses(from: string, to: string): void {
  for (let round = 0; round < MOST_ROUNDS && pidsIn(from).length > 0; round++) {
    for (const pid of pidsIn(from)) {
      try {
        writeFileSync(join(to, 'cgroup.procs'), String(pid));
      } catch (cause) {
        if (codeOf(cause) !== 'ESRCH') throw new Error(`cannot move a process to ${to}: ${causeOf(cause)}`, { cause });
      }
    }
  }
}

function setControllers(folder: string, sign: '+' | '-'): void {
  const names = peek(join(folder, 'cgroup.controllers')).match(/\w+/g) ?? [];
  writeFileSync(join(folder, 'cgroup.subtree_control'), names.map((name) => sign + name).join(' '));
}

/** As text, since runc's state has integers that JSON.parse would round. */
function renameInRecords(dataFolder: string, from: string, scope: string): void {
  for (const key of listFiles(join(dataFolder, 'sandboxes'))) {
    for (const name of ['holdings.json', `runc/${key}/state.json`]) {
      const path = join(dataFolder, 'sandboxes', key, name);
      const text = existsSync(path) ? readFileSync(path, 'utf8') : '';
      if (text.includes(`/${from}/`)) replaceFileDurably(path, text.replaceAll(`/${from}/`, `/${scope}/`));
    }
  }
}

function groupsIn(folder: string): string[] {
  const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
}

/** By the path of each file. Read them before the unit changes: systemd clears them once it no longer delegates. */
export function limitsUnder(unit: string): Map<string, string> {
  const folder = cgroupOfUnit(unit);
  const paths = groupsIn(folder).flatMap((name) => LIMITS.map((file) => join(folder, name, file)));
  return new Map(paths.map((path) => [path, peek(path)]));
}

interface Move {
  from: string;
  scope: string;
  dataFolder: string;
  limits: ReadonlyMap<string, string>;
}

/** The cell must be stopped. If this is cut short, it can be run again. */
export async function moveIntoScope(move: Move): Promise<void> {
  const [from, to] = [cgroupOfUnit(move.from), cgroupOfUnit(move.scope)];
  const groups = groupsIn(from);
  if (groups.length + pidsIn(from).length > 0) {
    await runScript(enterScope(move.scope), []);
    setControllers(to, '+');
    for (const name of groups.filter((group) => group !== OWN_LEAF)) {
      mkdirSync(join(to, name), { recursive: true });
      for (const file of LIMITS) {
        const limit = move.limits.get(join(from, name, file)) ?? peek(join(from, name, file));
        if (limit) writeFileSync(join(to, name, file), limit);
      }
      moveProcesses(join(from, name), join(to, name));
    }
    for (const folder of [from, join(from, OWN_LEAF)]) moveProcesses(folder, join(to, OWN_LEAF));
    try {
      for (const name of groups) rmdirSync(join(from, name));
      setControllers(from, '-');
    } catch (error) {
      // systemd removes the group once it notices that it is empty.
      if (codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ENODEV') throw error;
    }
  }
  renameInRecords(move.dataFolder, move.from, move.scope);
}
