import { isIPv4 } from 'node:net';
import { Argument, type Command, InvalidArgumentError, Option } from 'commander';
import { type Role, ROLES } from '../../machine/layout.js';
import { parseName } from '../daemons/flags.js';
import { needLinux } from '../linux.js';
import type { InstallFlags } from '../machines/install.js';
import type { PackFlags } from '../machines/pack.js';
import type { RemoveFlags } from '../machines/remove.js';
import type { SetupFlags } from '../machines/setup.js';
import type { UpgradeFlags } from '../machines/upgrade.js';
import { clientCommand, flag, READS } from '../options.js';
import type { TargetOptions } from '../target.js';

function parseIp(text: string): string {
  if (!isIPv4(text)) throw new InvalidArgumentError("Write one of the machine's IPv4 addresses, such as 10.0.0.5.");
  return text;
}

const archiveFlag = (): Option =>
  flag(
    '--archive <file>',
    'install this release archive from `npm run release` (default: the skep that you are running)',
  );

function addMachineFlags(command: Command): Command {
  return command
    .option(
      '--address <ip>',
      'the IPv4 address at which the other machines reach the machine (default: skep chooses one)',
      parseIp,
    )
    .option('--id <id>', "the name of the machine's cell (default: the host name)", parseName);
}

export function register(program: Command): void {
  addMachineFlags(
    program
      .command('setup')
      .argument(
        '<user@host...>',
        'the SSH destinations of the machines, such as root@one.example.com. In a new cluster, the first machine gets the server',
      ),
  )
    .description('install skep on machines over SSH, to start a cluster or to join the current cluster')
    .addOption(flag('--context <name>', 'the cluster to join, or the name for a new cluster'))
    .addOption(archiveFlag())
    .option(
      '--settings <file>',
      'a file of KEY=VALUE lines with settings for the cluster. With --restore, skep only reads the backup settings from the file',
    )
    .option('--save-key <file>', "save a copy of the server's key file, which --restore needs, under this name")
    .option('--restore', "restore a lost cluster's server onto the first machine, from the cluster's backup repository")
    .option('--repository <location>', 'with --restore, the value that the setting backup.repository had')
    .option('--encryption-key-file <file>', "with --restore, your copy of the old server's key file")
    .option('--snapshot <id>', "with --restore, the snapshot of the server's store to use (default: the latest)")
    .action(async (destinations: string[], flags: SetupFlags) =>
      (await import('../machines/setup.js')).setUp(destinations, { ...flags, ...program.opts() }),
    );

  clientCommand(program, 'upgrade', 'back up the cluster, then upgrade its machines one at a time')
    .argument(
      '[user@host...]',
      'the SSH destinations of the machines (default: the machines that the context remembers)',
    )
    .addOption(archiveFlag())
    .option('-y, --yes', 'do not ask for confirmation')
    .action(async (destinations: string[], flags: UpgradeFlags) =>
      (await import('../machines/upgrade.js')).upgrade(destinations, flags),
    );

  const machines = program.command('machines').description('remove a machine from the cluster');
  clientCommand(
    machines,
    'remove',
    "forget the cell and the router of a machine that is gone, and restore the machine's volumes on other cells",
  )
    .argument('<cell>', "the id of the machine's cell")
    .option('--start-empty', 'if a service cannot be restored from a snapshot, start the service with empty volumes')
    .option('-y, --yes', 'do not ask for confirmation')
    .action(async (cell: string, flags: RemoveFlags) =>
      (await import('../machines/remove.js')).removeMachine(cell, flags),
    );

  addMachineFlags(program.command('install'))
    .description('install skep on this machine as systemd services')
    .addArgument(
      new Argument(
        '[role...]',
        "the roles to install (default: the machine's present roles, or else all that apply)",
      ).choices(ROLES),
    )
    .option('--server <url>', 'the URL of the server to join, or several with commas')
    .addOption(
      flag('--join-token <token>', 'the token from `skep token create` for the cell, or for a router without a cell'),
    )
    .addOption(flag('--router-join-token <token>', 'the token for the router, on a machine that also has a cell'))
    .addOption(new Option('--steps-only', 'leave out what to do next').hideHelp())
    .action(async (roles: Role[], flags: InstallFlags) => {
      needLinux('skep install');
      await (await import('../machines/install.js')).installHere(roles, flags);
    });

  program
    .command('uninstall')
    .description("stop this machine's workloads, and remove skep's systemd units and program")
    .option('--purge', "also delete the machine's data, volumes and settings")
    .option('-y, --yes', 'do not ask for confirmation')
    .action(async (flags: { purge?: boolean; yes?: boolean }) => {
      needLinux('skep uninstall');
      await (await import('../machines/install.js')).uninstallHere(flags);
    });

  clientCommand(program, 'doctor', 'check this machine and its cluster for faults', READS)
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
