import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bundle } from '../../src/cli/plugin/build/bundle.js';
import { MAGIC_COOKIE, MAGIC_COOKIE_NAME } from '../../src/plugin/handshake.js';
import { startProvider } from '../../src/plugin/index.js';
import { CLIS, ROOT, scratch, script, workspace } from './support.js';

const [, TERRAFORM, OPENTOFU] = CLIS;

function writeProvider(folder, path, { options = '{ sensitive: true }', prelude = '' }) {
  const main = join(folder, 'main.mjs');
  writeFileSync(
    main,
    `import { defineProvider, field, serve } from '${join(ROOT, 'dist/lib/plugin.js')}';
    ${prelude}
    const provider = defineProvider().resource('notes_a', {
      schema: { key: field.string(${options}) },
      validate({ key }) {
        Promise.reject(Object.assign(new Error('nothing awaits ' + key), { headers: 'Bearer t0ken' }));
        return new Promise(setImmediate);
      },
      create() {},
      delete() {},
    });
    await serve({ provider });`,
  );
  return script(path, `exec '${process.execPath}' '${main}'`);
}

async function validate(context, cli, provider) {
  const { folder, write, launch } = workspace(context, cli);
  writeProvider(folder, join(folder, 'plugins/terraform-provider-notes'), provider);
  await write('resource "notes_a" "a" { key = "hunter2" }');
  const { status, output } = await launch('validate').ended;
  return { status, output: output.replace(/\s+/g, ' ') };
}

test.for([TERRAFORM, OPENTOFU])('$name shows why a provider did not start', async (cli, context) => {
  const { output } = await validate(context, cli, { options: '{ sensitve: true }' });
  expect(output).toContain('notes_a.key: "sensitve" is not an option here');
});

test('Terraform shows why a provider crashed, and no secret', async (context) => {
  const { output } = await validate(context, TERRAFORM, {});
  expect(output).toMatch(/nothing awaits \(sensitive value\) at .*main\.mjs/);
  expect(output).not.toMatch(/hunter2|t0ken/);
});

test('a provider that handles uncaught errors itself goes on', async (context) => {
  const prelude = "process.on('uncaughtException', () => {});";
  expect(await validate(context, TERRAFORM, { prelude })).toMatchObject({ status: 0 });
});

test('a bundled provider says why it did not start, where Terraform reads it', async (context) => {
  const root = scratch(context);
  writeProvider(root, join(root, 'plugin'), { prelude: "throw new Error('no HOME | no settings');" });
  writeFileSync(join(root, 'bundle.cjs'), (await bundle({ entry: join(root, 'main.mjs'), root })).script);
  const env = { [MAGIC_COOKIE_NAME]: MAGIC_COOKIE };
  const ended = spawnSync(process.execPath, ['bundle.cjs'], { cwd: root, env, encoding: 'utf8' });
  expect(ended).toMatchObject({ status: 1, stdout: 'no HOME no settings\n' });
});

test("skep's host shows why a provider did not start", async (context) => {
  const folder = scratch(context);
  const path = writeProvider(folder, join(folder, 'plugin'), { options: '{ sensitve: true }' });
  await expect(startProvider(path)).rejects.toThrow('notes_a.key: "sensitve" is not an option here');
});
