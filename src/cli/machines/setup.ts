import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { createToken } from '../../api/identity.js';
import { ApiClient, ApiError, UnreachableError } from '../../client/api-client.js';
import { readCredentials } from '../../client/credentials.js';
import type { Target } from '../../client/target.js';
import { type Role, ROLES, SERVER_PORT } from '../../machine/layout.js';
import { probeUrl } from '../../machine/network.js';
import {
  type Archive,
  installOn,
  makeAdminOn,
  readKeyFileOn,
  type Recovery,
  restoreStoreOn,
  survey,
} from '../../machine/remote.js';
import { checkDestination } from '../../machine/ssh.js';
import { formatAddress } from '../../platform/addresses.js';
import { renewalTimeOf } from '../../platform/certificates/inspect.js';
import { messageOf } from '../../platform/errors.js';
import {
  checkContextName,
  type Context,
  contextNames,
  currentContextName,
  readContext,
  saveContext,
  withMachine,
  writeContext,
} from '../contexts/store.js';
import { isLoopbackUrl, urlsToShare } from '../identity/admin-client.js';
import { print } from '../output/style.js';
import { putSettings, readSettingsFile } from '../settings/import.js';
import { UsageError } from '../usage-error.js';
import { keepStoreBackedUp } from '../volumes/backup.js';
import { type Choice, chooseCluster, nameForRestored } from './choose-cluster.js';
import { checkKeyCopy, saveKeyCopy } from './key-copy.js';
import { printPorts } from './ports.js';
import { type RecoveryFlags, recoveryOf } from './recovery.js';
import { printStep, type Remote, Remotes } from './remotes.js';

/** Long enough for a slow mirror of packages. */
const TOKEN_LIFETIME_MS = 30 * 60_000;

export interface SetupFlags extends RecoveryFlags {
  context?: string;
  archive?: string;
  address?: string;
  id?: string;
  settings?: string;
  saveKey?: string;
}

const hostOf = (destination: string): string => destination.replace(/^(ssh:\/\/)?(.*@)?/, '');

/** What has become of one machine. */
interface Outcome {
  readonly context: Context;
  readonly roles: readonly Role[];
}

/** Only the machine knows for sure what its cell is called. */
async function withInstalled(context: Context, { ssh }: Remote): Promise<Context> {
  return withMachine(context, ssh.destination, (await survey(ssh)).cellId);
}

/** The server is first tried where ssh found it: the address that it knows for itself may be a private one. */
async function newAdmin({ ssh }: Remote, archive: Archive): Promise<Target> {
  const name = `${hostname().replace(/[^\w-].*/, '') || 'laptop'}-${randomBytes(3).toString('hex')}`;
  const made = readCredentials(`the answer of ${ssh.destination}`, await makeAdminOn(ssh, archive, name));
  const port = Number(new URL(made.urls[0]!).port || SERVER_PORT);
  const bySsh = `https://${formatAddress({ host: ssh.hostName(), port })}`;
  const urls = [...new Set([bySsh, ...made.urls.filter((url) => !isLoopbackUrl(url))])];
  const probes = await Promise.all(urls.map(probeUrl));
  const open = urls.filter((_, at) => probes[at]!.answer === 'open');
  if (open.length === 0) print(`Warning: ${bySsh} cannot be reached from here yet (${probes[0]!.cause}).`);
  return { ...made, urls: open.length > 0 ? open : urls };
}

async function serve(
  remote: Remote,
  remotes: Remotes,
  { name, context }: { name: string; context?: Context },
  flags: SetupFlags,
): Promise<Outcome> {
  const { ssh } = remote;
  process.stderr.write(`Cluster: ${name} (${context?.target.urls.join(', ') ?? `its server is ${ssh.destination}`})\n`);
  const archive = await remotes.deliver(remote);
  // Someone chose the roles of a machine that has some.
  const roles = remote.roles.length > 0 ? remote.roles : ROLES;
  print(`Installing on ${ssh.destination}: ${roles.join(', ')}`);
  await installOn(ssh, archive, { ...flags, roles, tokens: {} }, printStep);
  const cert = context?.target.tls?.cert;
  const target = context && cert && renewalTimeOf(cert) > Date.now() ? context.target : await newAdmin(remote, archive);
  const saved = await withInstalled({ machines: [], ...context, name, target }, remote);
  saveContext(saved);
  print(`${ssh.destination} serves the cluster ${name}, which is now your current context.`);
  return { context: saved, roles };
}

async function join(remote: Remote, remotes: Remotes, context: Context, flags: SetupFlags): Promise<Outcome> {
  const { ssh } = remote;
  process.stderr.write(`Cluster: ${context.name} (${context.target.urls.join(', ')})\n`);
  const client = new ApiClient(context.target);
  const tokenFor = (role: 'cell' | 'router'): Promise<{ token: string; servers: string[] }> =>
    client.call(createToken, { role, lifetimeMs: TOKEN_LIFETIME_MS }).catch((cause: unknown) => {
      if (!(cause instanceof UnreachableError || cause instanceof ApiError)) throw cause;
      const advice = `To start a new cluster instead of joining ${context.name}, give --context with a new name.`;
      throw new Error(`${messageOf(cause)}\n${advice}`, { cause });
    });
  const [cell, router] = [await tokenFor('cell'), await tokenFor('router')];
  const archive = await remotes.deliver(remote);
  const roles = ['router', 'cell'] as const;
  print(`Installing on ${ssh.destination}: ${roles.join(', ')}`);
  const joining = { servers: urlsToShare(cell.servers, client), tokens: { cell: cell.token, router: router.token } };
  await installOn(ssh, archive, { ...flags, ...joining, roles }, printStep);
  const { cellId } = await survey(ssh);
  // Another `setup` may have added a machine meanwhile.
  const saved = withMachine(readContext(context.name), ssh.destination, cellId);
  writeContext(saved);
  print(`${ssh.destination} has joined the cluster ${context.name}.`);
  return { context: saved, roles };
}

/** The cluster keeps its CA, so a context that it had is brought up to date. */
async function recover(remote: Remote, remotes: Remotes, recovery: Recovery, flags: SetupFlags): Promise<Outcome> {
  const { ssh } = remote;
  if (remote.hasStore || remote.ca || remote.roles.length > 0) {
    throw new Error(
      `${ssh.destination} has skep or its data already, and --restore takes a new machine. ` +
        'To finish a setup that got as far as the store, run it again without --restore.',
    );
  }
  const archive = await remotes.deliver(remote);
  print(`Restoring the server's store on ${ssh.destination}, from ${recovery.access.location}`);
  await restoreStoreOn(ssh, archive, recovery, printStep);
  print(`Installing on ${ssh.destination}: ${ROLES.join(', ')}`);
  await installOn(ssh, archive, { ...flags, roles: ROLES, tokens: {} }, printStep);
  const target = await newAdmin(remote, archive);
  const name = nameForRestored(target.tls?.ca, {
    host: hostOf(ssh.destination),
    contexts: contextNames().map(readContext),
    named: flags.context || undefined,
  });
  const context = await withInstalled({ name, target, machines: [] }, remote);
  saveContext(context);
  print(`${ssh.destination} serves the cluster ${name}, which is now your current context. It is on hold.`);
  return { context, roles: ROLES };
}

function choiceFor(machine: Remote, named: string | undefined): Choice {
  const { destination } = machine.ssh;
  const known = { contexts: contextNames().map(readContext), named, current: currentContextName() };
  return chooseCluster({ ...known, destination, host: hostOf(destination), machine });
}

function install(machine: Remote, remotes: Remotes, choice: Choice, flags: SetupFlags): Promise<Outcome> {
  return choice.kind === 'join'
    ? join(machine, remotes, choice.context, flags)
    : serve(machine, remotes, choice, flags);
}

function printNext(isRestored: boolean): void {
  print('\nNext:');
  if (isRestored) {
    print('  skep setup USER@HOST        # for each further machine, new or still there');
    print('  skep resume                 # ends the hold');
    print('  skep machines remove CELL   # for each machine that is gone; it restores the volumes');
    return;
  }
  print('  skep doctor               # checks the cluster');
  print('  skep apply                # deploys the skep.yaml or the Compose file in this folder');
  print('  skep setup USER@HOST      # adds a machine');
}

/** The first machine decides the cluster, and the others join it. */
export async function setUp(destinations: readonly string[], flags: SetupFlags): Promise<void> {
  const named = flags.context || undefined;
  if (named !== undefined) checkContextName(named);
  if (destinations.length > 1 && (flags.address ?? flags.id) !== undefined) {
    throw new UsageError('--address and --id are for one machine: run `skep setup` for each');
  }
  for (const destination of destinations) checkDestination(destination);
  if (flags.saveKey !== undefined) checkKeyCopy(flags.saveKey);
  const settings = flags.settings === undefined ? {} : await readSettingsFile(flags.settings);
  const recovery = await recoveryOf(flags, settings);
  const remotes = new Remotes(flags.archive);
  try {
    // All that can fail without harm comes first.
    const machines: Remote[] = [];
    for (const destination of new Set(destinations)) machines.push(await remotes.connect(destination));
    const [first, ...others] = machines as [Remote, ...Remote[]];
    const choice = recovery ? undefined : choiceFor(first, named);
    if (flags.saveKey !== undefined && choice?.kind !== 'serve') {
      throw new UsageError("--save-key needs the cluster's server as the first machine, and no --restore");
    }

    const { context, roles } = await (choice
      ? install(first, remotes, choice, flags)
      : recover(first, remotes, recovery!, flags));
    if (flags.saveKey !== undefined) saveKeyCopy(flags.saveKey, await readKeyFileOn(first.ssh));
    // A restored store has its settings, which may be newer than the file.
    if (!recovery) await putSettings(new ApiClient(context.target), settings);
    for (const machine of others) await install(machine, remotes, choiceFor(machine, context.name), flags);
    await keepStoreBackedUp(new ApiClient(context.target));
    printPorts(roles, others.length > 0 ? first.ssh.destination : undefined);
  } finally {
    remotes.close();
  }
  printNext(recovery !== undefined);
}
