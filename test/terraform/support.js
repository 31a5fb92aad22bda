import { spawn } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { peer } from '../plugin/support.js';

const REQUIRED = 'terraform {\n required_providers {\n skep = { source = "localhost/skep/skep" }\n }\n}\n';

/** A real CLI in the sandbox's folder, with the plugins of `skep plugin install` and no others. */
export async function terraformIn(context, box, { program, protocol }) {
  const executable = peer(context, program);
  const plugins = join(box.folder, 'home/.terraform.d/plugins');
  const installed = await box.skep(['plugin', 'install', plugins]);
  if (installed.code !== 0) throw new Error(installed.stderr);
  mkdirSync(join(box.folder, 'tmp'));
  const env = {
    PATH: process.env.PATH,
    HOME: join(box.folder, 'home'),
    TMPDIR: join(box.folder, 'tmp'),
    XDG_STATE_HOME: box.env.XDG_STATE_HOME,
    CHECKPOINT_DISABLE: '1',
    TF_CLI_ARGS: '-no-color',
    TF_INPUT: '0',
  };

  function launch(...args) {
    const child = spawn(executable, args, { cwd: box.folder, env });
    const run = { child, output: '' };
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (run.output += text));
    run.ended = new Promise((resolve) => child.on('close', (status) => resolve({ status, output: run.output })));
    return run;
  }

  async function run(...args) {
    const { status, output } = await launch(...args).ended;
    if (status !== 0) throw new Error(`${args.join(' ')} exited with ${status}:\n${output}`);
    return output;
  }

  return {
    launch,
    run,
    write: (text) => writeFileSync(join(box.folder, 'main.tf'), (protocol === 4 ? '' : REQUIRED) + text),
    init: () => run('init', `-plugin-dir=${plugins}`, ...(protocol === 4 ? ['-get-plugins=false'] : [])),
    apply: () => run('apply', '-auto-approve'),
  };
}

/** The installed plugins, for tests that call them through `skep/plugin`, which is quicker than Terraform. */
export async function installedPlugins(box) {
  await box.skep(['plugin', 'install', 'plugins']);
  const path = (kind) => join(box.folder, `plugins/terraform-${kind}-skep`);
  return {
    provider: path('provider'),
    provisioner: path('provisioner'),
    options: { env: box.env, cwd: box.folder, timeoutMs: 60_000 },
  };
}
