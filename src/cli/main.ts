#!/usr/bin/env node
import { join } from 'node:path';
import { runCompiled } from './code-cache.js';
import { EVERYDAY_GROUPS } from './everyday-groups.js';
import { OCCASIONAL_GROUPS } from './occasional-groups.js';

/** The file in scripts/ that holds this command, if one does. */
function scriptFor([command = '', subcommand]: string[]): string | undefined {
  if (EVERYDAY_GROUPS.some(([names]) => names.includes(command))) return 'everyday';
  if (OCCASIONAL_GROUPS.some(([names]) => names.includes(command))) return 'occasional';
  if (['dev', 'server', 'cell', 'router'].includes(command)) return command;
  // Terraform starts its provider several times in each run.
  return command === 'plugin' && subcommand === 'serve' ? 'plugin' : undefined;
}

const script = scriptFor(process.argv.slice(2));
if (script) {
  runCompiled(join(import.meta.dirname, `${script}.cjs`));
} else {
  const [{ runCommand }, { ALL_GROUPS }] = await Promise.all([import('./program.js'), import('./all-groups.js')]);
  await runCommand(ALL_GROUPS);
}
