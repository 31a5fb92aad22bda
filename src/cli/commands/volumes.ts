import { type Command, Option } from 'commander';
import { clientCommand, READS } from '../options.js';
import type { TargetOptions } from '../target.js';
import type { MoveOptions } from '../volumes/move.js';
import type { RemoveOptions } from '../volumes/remove.js';
import type { RestoreFlags } from '../volumes/restore.js';

const SERVICE = 'the service, such as shop/db';

export function register(program: Command): void {
  const volume = program.command('volume').description("list, move, back up and restore services' data");

  clientCommand(volume, 'list', 'list the volumes and their kept copies, with their sizes', READS)
    .argument('[app]', 'list only the volumes of this app, or of a service such as shop/db')
    .option('--json', 'print JSON')
    .action(async (app: string | undefined, options: TargetOptions & { json?: boolean }) =>
      (await import('../volumes/list.js')).showVolumes(app, options),
    );

  clientCommand(volume, 'move', 'move a service and its volumes to another cell')
    .argument('<app/service>', SERVICE)
    .argument('<cell>', 'the cell to move to')
    .option('--detach', 'return without waiting for the move')
    .option('-y, --yes', 'do not ask for confirmation')
    .option('--json', 'print JSON')
    .action(async (subject: string, cell: string, options: MoveOptions) =>
      (await import('../volumes/move.js')).move(subject, cell, options),
    );

  clientCommand(volume, 'backup', "save a snapshot of a service's volumes to the backup repository")
    .argument('<app/service>', SERVICE)
    .action(async (subject: string, options: TargetOptions) =>
      (await import('../volumes/backup.js')).backUp(subject, options),
    );

  clientCommand(volume, 'snapshots', "list a service's snapshots", READS)
    .argument('<app/service>', SERVICE)
    .option('--json', 'print JSON')
    .action(async (subject: string, options: TargetOptions & { json?: boolean }) =>
      (await import('../volumes/backup.js')).snapshots(subject, options),
    );

  clientCommand(volume, 'restore', "replace a service's data with a snapshot")
    .argument('<app/service>', SERVICE)
    .argument('[snapshot]', 'a snapshot from `skep volume snapshots` (default: the latest)')
    .option('--cell <id>', "restore onto this cell (default: the service's cell, or else a cell that skep chooses)")
    .option('--from <app/service>', 'restore from a snapshot of this other service')
    .addOption(
      new Option(
        '--dump <file>',
        'only download the output of backup.command to this file, or to stdout with -',
      ).conflicts('cell'),
    )
    .option('-y, --yes', 'do not ask for confirmation')
    .action(async (subject: string, snapshot: string | undefined, options: RestoreFlags) =>
      (await import('../volumes/restore.js')).restore(subject, snapshot, options),
    );

  clientCommand(volume, 'revert', 'switch a service back to a replaced or set-aside copy of its data')
    .argument('<app/service>', SERVICE)
    .argument('<copy>', 'a copy from `skep volume list`')
    .option('-y, --yes', 'do not ask for confirmation')
    .action(async (subject: string, copy: string, options: TargetOptions & { yes?: boolean }) =>
      (await import('../volumes/revert.js')).revert(subject, copy, options),
    );

  clientCommand(volume, 'cancel', "cancel a service's move, backup, restore or revert")
    .argument('<app/service>', SERVICE)
    .action(async (subject: string, options: TargetOptions) =>
      (await import('../volumes/move.js')).cancel(subject, options),
    );

  clientCommand(volume, 'remove', "delete a service's unused volumes")
    .argument('<app/service>', 'the service, or APP/SERVICE/NAME for one volume')
    .addOption(new Option('--copies', "delete the service's replaced and set-aside copies instead").conflicts('copy'))
    .option('--copy <name>', 'delete only this replaced or set-aside copy')
    .option('-y, --yes', 'do not ask for confirmation')
    .action(async (subject: string, options: RemoveOptions) =>
      (await import('../volumes/remove.js')).remove(subject, options),
    );
}
