import { mkdirSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { causeOf } from '../../platform/errors.js';
import { replaceFileDurably } from '../../platform/files.js';
import { PLATFORM } from '../../plugin/host/discovery.js';
import { print } from '../output/style.js';
import { shellWord } from '../output/words.js';

declare const SKEP_VERSION: string;

/** The provider's address. It is in no registry, and with this host Terraform asks none. */
const SOURCE = 'localhost/skep/skep';

/** A script that runs this skep, so that the plugins follow its upgrades. */
function writeLauncher(path: string, kind: string): void {
  const command = [process.execPath, realpathSync(process.argv[1]!)].map(shellWord).join(' ');
  try {
    mkdirSync(dirname(path), { recursive: true });
    replaceFileDurably(path, `#!/bin/sh\nexec ${command} plugin serve ${kind}\n`, 0o755);
  } catch (cause) {
    throw new Error(`cannot write ${path}: ${causeOf(cause)}`, { cause });
  }
}

export function install(given: string): void {
  const folder = resolve(given);
  for (const kind of ['provider', 'provisioner']) writeLauncher(join(folder, `terraform-${kind}-skep`), kind);
  // Since 0.13, Terraform finds providers only in this layout.
  writeLauncher(join(folder, SOURCE, SKEP_VERSION, PLATFORM, `terraform-provider-skep_v${SKEP_VERSION}`), 'provider');
  print(`Installed terraform-provider-skep and terraform-provisioner-skep in ${folder}`);
  print(`Run: terraform init -plugin-dir=${shellWord(folder)}`);
  print(`Except for Terraform 0.11, put this in required_providers: skep = { source = "${SOURCE}" }`);
}
