// Writes the reference of commands, manifest keys and settings, and skep.schema.json, from the product's definitions.
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { build } from 'esbuild';
import { format, resolveConfig } from 'prettier';
import { commandsPage } from './commands.js';
import { manifestPage } from './manifest.js';
import { settingsPage } from './settings.js';

const ROOT = join(import.meta.dirname, '../..');

const DEFINITIONS = `
  export { ALL_GROUPS } from './src/cli/all-groups.js';
  export { programOf } from './src/cli/program.js';
  export { editorSchema } from './src/manifest/schema.js';
  export { SETTINGS } from './src/api/settings/keys.js';`;

/** A command imports what it runs only inside its action, and no action runs here. */
const withoutActions = {
  name: 'without-actions',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\.\.\// }, ({ kind }) => (kind === 'dynamic-import' ? { external: true } : undefined)),
};

async function loadDefinitions() {
  const { outputFiles } = await build({
    stdin: { contents: DEFINITIONS, resolveDir: ROOT },
    bundle: true,
    write: false,
    platform: 'node',
    packages: 'external',
    plugins: [withoutActions],
    // Flags look at their variables as they are defined, and the pages must not depend on who generates them.
    define: { 'process.env': '{}', SKEP_VERSION: '"0"' },
  });
  const module = {};
  new Function('module', 'require', outputFiles[0].text)(module, createRequire(import.meta.url));
  return module.exports;
}

/** The text of each generated file, by its path. */
export async function generateReference() {
  const { ALL_GROUPS, programOf, editorSchema, SETTINGS } = await loadDefinitions();
  const schema = editorSchema();
  const drafts = {
    'docs/reference/commands.md': commandsPage(await programOf(ALL_GROUPS)),
    'docs/reference/manifest.md': manifestPage(schema),
    'docs/reference/settings.md': settingsPage(SETTINGS),
    'skep.schema.json': JSON.stringify(schema),
  };
  const files = {};
  for (const [path, draft] of Object.entries(drafts)) {
    const filepath = join(ROOT, path);
    files[path] = await format(draft, { ...(await resolveConfig(filepath)), filepath });
  }
  return files;
}

export async function writeReference() {
  for (const [path, text] of Object.entries(await generateReference())) writeFileSync(join(ROOT, path), text);
}

if (process.argv[1] === import.meta.filename) await writeReference();
