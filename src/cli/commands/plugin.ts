import { Argument, type Command, Option } from 'commander';
import type { BuildOptions } from '../plugin/build/subject.js';
import type { InspectOptions } from '../plugin/inspect.js';

export function register(program: Command): void {
  const plugin = program.command('plugin').description('work with Terraform plugins');

  plugin
    .command('inspect')
    .description('start a plugin, and print its protocol, resources and schemas')
    .argument('<path>', "the plugin's executable")
    .argument('[args...]', 'arguments for the plugin, after --')
    .addOption(new Option('--protocol <version>', 'ask for this protocol only').choices(['4', '5', '6']))
    .option('--json', 'print JSON')
    .action(async (path: string, args: string[], options: InspectOptions) => {
      await (await import('../plugin/inspect.js')).inspect(path, args, options);
    });

  plugin
    .command('build')
    .description('make a provider into executables that need no Node, with the files for a registry or a mirror')
    .argument('<entry>', 'the JavaScript or TypeScript file that calls serve')
    .option('--name <name>', "the provider's type (default: from a package.json named terraform-provider-NAME)")
    .option('--version <version>', 'its version (default: that of its package.json)')
    .option('--platform <os_arch...>', "such as linux_amd64,linux_arm64 (default: this machine's)")
    .option('--out <folder>', 'where the files go', 'release')
    .option('--sign <key>', 'sign the checksums with this key of gpg, as a registry demands')
    .option('--script', 'make a small script that needs Node on PATH instead')
    .action(async (entry: string, options: BuildOptions) =>
      (await import('../plugin/build/build.js')).build(entry, options),
    );

  plugin
    .command('install')
    .description('put terraform-provider-skep and terraform-provisioner-skep in a folder')
    .argument('<folder>', 'such as ~/.terraform.d/plugins')
    .action(async (folder: string) => (await import('../plugin/install.js')).install(folder));

  plugin
    .command('serve', { hidden: true })
    .addArgument(new Argument('<kind>').choices(['provider', 'provisioner']))
    .action(async (kind: string) => (await import('../plugin/serve.js')).servePlugin(kind));
}
