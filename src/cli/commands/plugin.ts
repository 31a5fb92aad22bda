import { Argument, type Command, Option } from 'commander';
import type { BuildOptions } from '../plugin/build/subject.js';
import type { InspectOptions } from '../plugin/inspect.js';

export function register(program: Command): void {
  const plugin = program.command('plugin').description('build, inspect and install Terraform plugins');

  plugin
    .command('inspect')
    .description('start a plugin, and print its protocol, resources and schemas')
    .argument('<path>', "the plugin's executable")
    .argument('[args...]', 'arguments for the plugin, after --')
    .addOption(
      new Option('--protocol <version>', 'offer the plugin only this protocol version').choices(['4', '5', '6']),
    )
    .option('--json', 'print JSON')
    .action(async (path: string, args: string[], options: InspectOptions) => {
      await (await import('../plugin/inspect.js')).inspect(path, args, options);
    });

  plugin
    .command('build')
    .description('build a provider into executables that need no Node, with the files for a registry or mirror')
    .argument('<entry>', 'the JavaScript or TypeScript file that calls serve')
    .option('--name <name>', "the provider's type (default: from a package.json named terraform-provider-NAME)")
    .option('--version <version>', "the provider's version (default: the version in its package.json)")
    .option(
      '--platform <os_arch...>',
      "the platforms to build for, such as linux_amd64,linux_arm64 (default: this machine's platform)",
    )
    .option('--out <folder>', 'the folder to write the files to', 'release')
    .option('--sign <key>', 'sign the checksums with this GnuPG key, as a registry requires')
    .option('--script', 'build a small script that needs Node on PATH, instead of executables')
    .action(async (entry: string, options: BuildOptions) =>
      (await import('../plugin/build/build.js')).build(entry, options),
    );

  plugin
    .command('install')
    .description('install terraform-provider-skep and terraform-provisioner-skep in a folder')
    .argument('<folder>', "Terraform's plugin folder, such as `~/.terraform.d/plugins`")
    .action(async (folder: string) => (await import('../plugin/install.js')).install(folder));

  plugin
    .command('serve', { hidden: true })
    .addArgument(new Argument('<kind>').choices(['provider', 'provisioner']))
    .action(async (kind: string) => (await import('../plugin/serve.js')).servePlugin(kind));
}
