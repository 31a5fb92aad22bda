import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { listCells } from '../../api/cells.js';
import { count } from '../../api/format.js';
import { ApiClient } from '../../client/api-client.js';
import { type Archive, installOn } from '../../machine/remote.js';
import { messageOf } from '../../platform/errors.js';
import { retry } from '../../platform/retry.js';
import { LOCAL_CONTEXT, readContext, withMachine, writeContext } from '../contexts/store.js';
import { confirm } from '../output/confirm.js';
import { print } from '../output/style.js';
import { backUp } from '../storage/backup.js';
import { resolveTarget, stateFolder, type TargetOptions } from '../target.js';
import { UsageError } from '../usage-error.js';
import { printStep, type Remote, Remotes } from './remotes.js';

const SETTLE_MS = 60_000;

export interface UpgradeFlags extends TargetOptions {
  archive?: string;
  yes?: boolean;
}

type Supplied = Remote & { readonly archive: Archive };

/** Standbys first, so that the cluster fails over once, and to a server that is already new. */
const turnOf = ({ roles, isStandby }: Remote): number => (roles.includes('server') ? Number(!isStandby) : 2);

function checkMachine({ ssh, roles, ca }: Remote, client: ApiClient): void {
  if (roles.length === 0) throw new Error(`${ssh.destination} has no unit of skep's. To add it, use \`skep setup\`.`);
  if (ca && ca !== client.target.tls?.ca) throw new Error(`${ssh.destination} belongs to another cluster`);
}

async function takeBackup(flags: UpgradeFlags): Promise<void> {
  const folder = join(stateFolder(), 'backups');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const time = new Date().toISOString().replaceAll(/[-:]|\.\d+/g, '');
  await backUp(join(folder, `${flags.context ?? 'cluster'}-${time}.backup`), flags);
}

async function readyCells(client: ApiClient): Promise<string[]> {
  const { cells } = await client.call(listCells, {});
  return cells.filter(({ status }) => status === 'ready').map(({ id }) => id);
}

/** The machine has checked its own daemons. This checks that the cluster is as whole as it was. */
function awaitCells(client: ApiClient, expected: readonly string[]): Promise<void> {
  const check = async (): Promise<void> => {
    const ready = new Set(await readyCells(client));
    const missing = expected.filter((id) => !ready.has(id));
    if (missing.length > 0) throw new Error(`these cells have not come back: ${missing.join(', ')}`);
  };
  const pauses = { firstMs: 250, longestMs: 2000 };
  return retry(check, { pauses, shouldRetry: (_, { pausedMs }) => pausedMs < SETTLE_MS });
}

async function upgradeInTurn(machines: readonly Supplied[], client: ApiClient): Promise<void> {
  for (const [at, { ssh, roles, archive }] of machines.entries()) {
    print(`Upgrading ${ssh.destination} (${roles.join(', ')})`);
    try {
      const expected = await readyCells(client);
      await installOn(ssh, archive, { roles, tokens: {} }, printStep);
      await awaitCells(client, expected);
    } catch (cause) {
      const left = machines.slice(at + 1).map((machine) => machine.ssh.destination);
      const untouched = left.length > 0 ? `, and left ${left.join(', ')} alone` : '';
      throw new Error(
        `${messageOf(cause)}\nThe upgrade stopped at ${ssh.destination}${untouched}. Run it again to go on.`,
        { cause },
      );
    }
  }
}

export async function upgrade(named: string[], flags: UpgradeFlags): Promise<void> {
  const context = flags.context && flags.context !== LOCAL_CONTEXT ? readContext(flags.context) : undefined;
  const destinations = [...new Set(named.length > 0 ? named : context?.machines)];
  if (destinations.length === 0) {
    throw new UsageError(
      'name the machines, as in `skep upgrade root@a root@b`. To upgrade only this one, run `sudo bin/skep install` from the new release.',
    );
  }
  const client = new ApiClient(resolveTarget(flags));
  const { cells } = await client.call(listCells, {});
  const remotes = new Remotes(flags.archive);
  try {
    // All that can fail without harm comes first.
    const machines: Remote[] = [];
    for (const destination of destinations) machines.push(await remotes.connect(destination));
    for (const machine of machines) checkMachine(machine, client);
    if (context)
      writeContext(machines.reduce((all, one) => withMachine(all, one.ssh.destination, one.cellId), context));
    const supplied: Supplied[] = [];
    for (const machine of machines) supplied.push({ ...machine, archive: await remotes.deliver(machine) });
    const release = [...new Set(supplied.map(({ archive }) => archive.id))].join(' and ');
    await confirm(`Restart skep's daemons on ${count(machines.length, 'machine')}, as ${release}?`, flags);
    await takeBackup(flags);

    await upgradeInTurn(
      supplied.toSorted((a, b) => turnOf(a) - turnOf(b)),
      client,
    );
    print(`skep ${release} runs on ${destinations.join(', ')}.`);
    const others = cells.map(({ id }) => id).filter((id) => !machines.some(({ cellId }) => cellId === id));
    if (others.length > 0)
      print(`It was not given the machines of these cells: ${others.join(', ')}. Name them to upgrade them.`);
  } finally {
    remotes.close();
  }
}
