#!/usr/bin/env node
import { join } from 'node:path';
import { runCompiled } from './code-cache.js';
import { EVERYDAY_GROUPS } from './everyday-groups.js';

if (EVERYDAY_GROUPS.some(([names]) => names.includes(process.argv[2] ?? ''))) {
  runCompiled(join(import.meta.dirname, 'everyday.cjs'));
} else {
  const [{ runCommand }, { ALL_GROUPS }] = await Promise.all([import('./program.js'), import('./all-groups.js')]);
  await runCommand(ALL_GROUPS);
}
