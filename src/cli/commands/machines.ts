import { isIPv4 } from 'node:net';
import { Argument, type Command, InvalidArgumentError, Option } from 'commander';
import { type Role, ROLES } from '../../machine/layout.js';
import { parseName } from '../daemons/flags.js';
import { needLinux } from '../linux.js';
import type { InstallFlags } from '../machines/install.js';
import type { PackFlags } from '../machines/pack.js';
import type { SetupFlags } from '../machines/setup.js';
import type { UpgradeFlags } from '../machines/upgrade.js';
import { clientCommand, flag, READS } from '../options.js';
import type { TargetOptions } from '../target.js';

function parseIp(text: string): string {
  if (!isIPv4(text)) throw new InvalidArgumentError("Write one of the machine's IPv4 addresses, such as 10.0.0.5.");
  return text;
}

const archiveFlag = (): Option => flag('--archive <file>', 'a release from `npm run release` (default: this skep)');

function addMachineFlags(command: Command): Command {
  return command
    .option('--address <ip>', "where the cluster's other machines reach this one (default: found by itself)", parseIp)
    .option('--id <id>', "its cell's name (default: the host name)", parseName);
}

export function register(program: Command): void {
  addMachineFlags(program.command('setup <user@host>'))
    .description('put skep on a machine over ssh: a new cluster, or one more machine of the current one')
    .addOption(flag('--context <name>', 'the cluster to join, or the name of a new one'))
    .addOption(archiveFlag())
    .option('--restore', "make it the server of a lost cluster, from that cluster's backup repository")
    .option('--repository <location>', 'with --restore: what backup.repository was')
    .option('--encryption-key-file <file>', "with --restore: your copy of the old server's key file")
    .option('--snapshot <id>', "with --restore: a snapshot of the server's store (default: the latest)")
    .action(async (destination: string, flags: SetupFlags) =>
      (await import('../machines/setup.js')).setUp(destination, { ...flags, ...program.opts() }),
    );

  clientCommand(program, 'upgrade [user@host...]', 'back up, then put this skep on each machine in turn')
    .addOption(archiveFlag())
    .option('-y, --yes', 'do not ask first')
    .action(async (destinations: string[], flags: UpgradeFlags) =>
      (await import('../machines/upgrade.js')).upgrade(destinations, flags),
    );

  addMachineFlags(program.command('install'))
    .description('set this machine up under systemd')
    .addArgument(new Argument('[role...]', 'by default those that it has, or else all that apply').choices(ROLES))
    .option('--server <url>', 'the server to join, or several with commas')
    .addOption(flag('--join-token <token>', "from `skep token create`: the cell's, or a lone router's"))
    .addOption(flag('--router-join-token <token>', "the router's, beside a cell"))
    .addOption(new Option('--steps-only', 'leave out what to do next').hideHelp())
    .action(async (roles: Role[], flags: InstallFlags) => {
      needLinux('skep install');
      await (await import('../machines/install.js')).installHere(roles, flags);
    });

  program
    .command('uninstall')
    .description("stop this machine's workloads, and undo `install`")
    .option('--purge', 'also delete its data, volumes and settings')
    .option('-y, --yes', 'do not ask first')
    .action(async (flags: { purge?: boolean; yes?: boolean }) => {
      needLinux('skep uninstall');
      await (await import('../machines/install.js')).uninstallHere(flags);
    });

  clientCommand(program, 'doctor', 'check this machine and its cluster', READS)
    .option('--json', 'print JSON')
    .action(async (flags: TargetOptions & { json?: boolean }) => (await import('../machines/doctor.js')).doctor(flags));

  program
    .command('pack-release', { hidden: true })
    .option('--out <folder>', 'where the archive goes', 'release')
    .addOption(new Option('--arch <name>', "the machines' processor").choices(['x64', 'arm64']).default(process.arch))
    .option('--node <program>', 'a Node for Linux (default: this one if it is fit, or else one from nodejs.org)')
    .action(async (flags: PackFlags) => {
      const file = await (await import('../machines/pack.js')).pack(flags, (line) => process.stderr.write(`${line}\n`));
      process.stdout.write(`${file}\n`);
    });
}
