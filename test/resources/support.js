import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { writeFiles } from '../apps/support.js';
import { peer, script } from '../plugin/support.js';
import { sandbox } from '../support/cluster.js';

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

/** One `skep dev` for a test file, given its `afterAll`, with the fixture provider and these folders of real ones. */
export function sharedServer(afterAll, peers, scripts) {
  let box, started;
  afterAll(() => box?.close());
  return async (context) => {
    const folders = peers.map((folder) => peer(context, folder));
    box ??= sandbox(null);
    await (started ??= box.dev('--plugin-dir', [pluginFolder(box, scripts), ...folders].join()));
    return box;
  };
}

/** Gives an app by its name, whose manifest is `NAME.json`. `applies` expects success, and gives the output. */
export function appsOn(box, providers) {
  return (app) => {
    const write = (resources, more) =>
      writeFiles(box, {
        [`${app}.json`]: JSON.stringify({ app, jobs: { idle: { command: 'true' } }, providers, resources, ...more }),
      });
    function apply(resources, more, flags = ['--yes']) {
      write(resources, more);
      return box.skep(['apply', `${app}.json`, ...flags]);
    }
    async function applies(...args) {
      const { code, stdout, stderr } = await apply(...args);
      expect(code, stdout + stderr).toBe(0);
      return stdout;
    }
    return { write, apply, applies, states: () => statesOf(box, app) };
  };
}
