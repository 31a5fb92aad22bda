import { localName, serveAttachable } from './attachable.js';
import type { Plugins } from './options.js';

/** Serves until Ctrl-C, and prints what makes Terraform use this process. */
export async function serveForDebugging({ provider, protocols = [6, 5], source }: Plugins): Promise<void> {
  const protocol = ([6, 5] as const).find((candidate) => protocols.includes(candidate));
  if (!provider || !protocol) throw new Error('-debug needs a provider that speaks protocol 5 or 6');
  const name = source ?? localName(provider);
  if (!name) throw new Error('name the provider, as in -debug=example.test/me/files');
  const { setting, close } = await serveAttachable(provider, name, protocol);
  process.on('exit', close);
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(0));
  const lines = [
    'The provider runs until you press Ctrl-C. Terraform and OpenTofu use it in a shell where you have run:\n',
    `  export TF_REATTACH_PROVIDERS='${setting.replaceAll("'", `'\\''`)}'\n`,
    ...(source ? [] : [`If required_providers gives ${name} a source, start again with -debug=SOURCE.\n`]),
  ];
  process.stdout.write(lines.join('\n'));
}
