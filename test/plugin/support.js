import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { needPeer, PEERS_FOLDER } from '../support/peers.js';

export const ROOT = join(import.meta.dirname, '../..');
export const FIXTURE = join(import.meta.dirname, 'fixtures/plugin.js');
export const VAULT = join(import.meta.dirname, 'fixtures/vault-plugin.js');
export const SOURCE = 'example.test/skep/notes';

/** The path of something that .ci/peers/terraform.sh installs. */
export function peer(context, path) {
  const full = join(PEERS_FOLDER, 'terraform', path);
  needPeer(context, existsSync(full), 'run .ci/peers/terraform.sh');
  return full;
}

export function scratch(context) {
  const folder = mkdtempSync(join(tmpdir(), 'plugin-test-'));
  context.onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function script(path, body) {
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return path;
}

/** A zombie that nothing reaps counts as gone. */
export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return !existsSync('/proc/self') || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

export const CLIS = [
  { name: 'Terraform 0.11.14', program: 'terraform-0.11/bin/terraform', protocol: 4 },
  { name: 'Terraform 1.15.5', program: 'terraform-1/bin/terraform', protocol: 6 },
  { name: 'OpenTofu 1.11.5', program: 'opentofu/bin/tofu', protocol: 5 },
];

/** A working folder in which a real CLI finds the fixture plugins and no other, with a TMPDIR of 150 characters. */
export function workspace(context, { program, protocol }, folder = scratch(context)) {
  const executable = peer(context, program);
  const [plugins, temporary] = [join(folder, 'plugins'), join(folder, 't').padEnd(150, 't')];
  for (const path of [plugins, temporary]) mkdirSync(path, { recursive: true });
  const start = `exec '${process.execPath}' '${FIXTURE}'`;
  script(join(plugins, 'terraform-provider-notes'), `${start} ${protocol}`);
  script(join(plugins, 'terraform-provider-vault'), `exec '${process.execPath}' '${VAULT}'`);
  script(join(folder, 'terraform-provisioner-wait'), start);
  script(join(plugins, 'terraform-provisioner-wait'), start);
  const settings = join(folder, 'cli.tfrc');
  writeFileSync(
    settings,
    protocol === 4 ? '' : `provider_installation {\n dev_overrides { "${SOURCE}" = "${plugins}" }\n}\n`,
  );
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    TMPDIR: temporary,
    CHECKPOINT_DISABLE: '1',
    TF_CLI_CONFIG_FILE: settings,
    TF_CLI_ARGS: '-no-color',
  };

  function launch(...args) {
    const child = spawn(executable, args, { cwd: folder, env, detached: true });
    const run = { child, output: '' };
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (run.output += text));
    run.ended = new Promise((resolve) => child.on('close', (status) => resolve({ status, output: run.output })));
    context.onTestFinished(() => void (child.exitCode ?? child.signalCode ?? process.kill(-child.pid, 'SIGKILL')));
    return run;
  }

  async function run(...args) {
    const { status, output } = await launch(...args).ended;
    if (status !== 0) throw new Error(`${args.join(' ')} exited with ${status}:\n${output}`);
    return output;
  }

  async function write(text) {
    const header = `terraform {\n required_providers {\n notes = { source = "${SOURCE}" }\n }\n}\n`;
    writeFileSync(join(folder, 'main.tf'), (protocol === 4 ? '' : header) + text);
    if (protocol === 4) await run('init', '-get-plugins=false', `-plugin-dir=${plugins}`);
  }

  /** Has later runs use one process of a fixture, started with -debug. That saves four starts in each. */
  async function attach(fixture = FIXTURE, source = SOURCE) {
    const child = spawn(process.execPath, [fixture, String(protocol), `-debug=${source}`], {
      cwd: folder,
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    context.onTestFinished(() => void child.kill());
    for await (const line of createInterface(child.stdout)) {
      env.TF_REATTACH_PROVIDERS = /TF_REATTACH_PROVIDERS='(.*)'/.exec(line)?.[1];
      if (env.TF_REATTACH_PROVIDERS) break;
    }
    if (!env.TF_REATTACH_PROVIDERS) throw new Error(`${fixture} ended without serving`);
    child.stdout.resume();
    return child;
  }

  return { folder, env, attach, launch, run, write, apply: () => run('apply', '-auto-approve', '-input=false') };
}
