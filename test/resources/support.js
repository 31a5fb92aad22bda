import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { writeFiles } from '../apps/support.js';
import { script } from '../plugin/support.js';

/** A plugin folder with the fixture provider, and with whatever else `scripts` has by file name. */
export function pluginFolder(box, scripts = {}) {
  const folder = join(box.folder, 'hosted');
  mkdirSync(folder);
  const gate = `exec '${process.execPath}' '${join(import.meta.dirname, 'fixtures/gate.js')}'`;
  for (const [name, body] of Object.entries({ 'terraform-provider-gate_v1.0.0': gate, ...scripts }))
    script(join(folder, name), body);
  return folder;
}

export function startApply(box, manifest, ...flags) {
  writeFiles(box, { 'skep.yaml': manifest });
  return box.start(['apply', ...flags]);
}

export const apply = (...args) => startApply(...args).exited;

/** The state of each resource, by name. */
export async function statesOf(box, app = 'shop') {
  const { stdout } = await box.skep(['resources', 'list', app, '--json']);
  return Object.fromEntries(JSON.parse(stdout || '[]').map(({ name, state }) => [name, state]));
}
