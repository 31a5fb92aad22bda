import { type Command, InvalidArgumentError } from 'commander';
import type { ClientTraits } from '../contexts/choose.js';
import { clientCommand, READS } from '../options.js';
import type { ConnectOptions } from '../raw-model/connect.js';

type Runners = typeof import('../raw-model/runners.js');

const SPEC = 'the definition as JSON, or @FILE to read a file, or - to read stdin';

function parseIndex(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) >= 2 ** 31) throw new InvalidArgumentError('An index is 0, 1, 2 and so on.');
  return Number(text);
}

/** The runner gets a client, the command's arguments, and its options. */
function add(
  group: Command,
  usage: string,
  description: string,
  runner: keyof Runners,
  traits?: ClientTraits,
): Command {
  const command = clientCommand(group, usage, description, traits)
    .option('--ca-file <file>', "the CA that signed the server's certificate, in PEM")
    .option('--cert-file <file>', 'a client certificate in PEM, as Diego requires')
    .option('--key-file <file>', 'the private key of --cert-file');
  return command.action(async () => {
    const [runners, { connect }] = await Promise.all([
      import('../raw-model/runners.js'),
      import('../raw-model/connect.js'),
    ]);
    const options = command.opts<ConnectOptions>();
    const run = runners[runner] as (...args: unknown[]) => Promise<void>;
    await run(connect(options), ...(command.processedArgs as unknown[]), options);
  });
}

const reads = (command: Command): Command =>
  command.option('--json', 'has no effect, because this command always prints JSON');
const lists = (command: Command): Command => reads(command).option('-d, --domain <name>', 'show only this domain');
const onCell = (command: Command): Command => command.option('-c, --cell-id <id>', 'show only the work on this cell');
const destroys = (command: Command): Command => command.option('-y, --yes', 'do not ask for confirmation');

function registerLrp(lrp: Command): void {
  lists(add(lrp, 'list', 'print the desired LRPs', 'listLrps', READS));
  reads(add(lrp, 'get', 'print one desired LRP', 'getLrp', READS).argument('<guid>', 'the GUID'));
  add(lrp, 'create', 'create a desired LRP', 'createLrp').argument('<spec>', SPEC);
  add(lrp, 'update', "change an LRP's instances, routes, annotation, metric tags or image credentials", 'updateLrp')
    .argument('<guid>', "the LRP's process GUID")
    .argument('<spec>', SPEC);
  destroys(
    add(lrp, 'delete', 'remove a desired LRP, and stop its instances', 'deleteLrp').argument('<guid>', 'the GUID'),
  );
  onCell(
    lists(
      add(lrp, 'instances', 'print the actual LRPs (the instances)', 'listInstances', READS).argument(
        '[guid]',
        'show only the instances of the LRP with this process GUID',
      ),
    ),
  ).option('-i, --index <n>', 'show only the instance with this index', parseIndex);
  destroys(
    add(
      lrp,
      'retire',
      'stop one instance, which the server replaces if its LRP still needs it',
      'retireInstance',
    ).argument('<guid>', "the LRP's process GUID"),
  ).argument('<index>', "the instance's index, from 0", parseIndex);
  lists(add(lrp, 'scheduling-infos', 'print the scheduling info of each desired LRP', 'listSchedulingInfos', READS));
  onCell(reads(add(lrp, 'events', 'follow the events of LRPs and their instances', 'followLrps', READS)));
}

function registerTask(task: Command): void {
  onCell(lists(add(task, 'list', 'print the tasks', 'listTasks', READS)));
  reads(add(task, 'get', 'print one task', 'getTask', READS).argument('<guid>', 'the GUID'));
  add(task, 'create', 'create a task', 'createTask').argument('<spec>', SPEC);
  destroys(add(task, 'cancel', 'stop a pending or running task', 'cancelTask').argument('<guid>', "the task's GUID"));
  destroys(add(task, 'delete', 'delete a completed task', 'deleteTask').argument('<guid>', 'the GUID'));
  reads(add(task, 'events', 'follow the events of tasks', 'followTasks', READS));
}

function registerDomain(domain: Command): void {
  reads(add(domain, 'list', 'print the fresh domains', 'listDomains', READS));
  add(domain, 'set', 'mark a domain as fresh, so that the server stops its undesired instances', 'setDomain')
    .argument('<name>', "the domain's name")
    .option('-t, --ttl <duration>', 'how long the domain stays fresh, such as 90s (default: no expiry)');
}

export function register(program: Command): void {
  registerLrp(program.command('lrp').description("manage long-running processes (LRPs), in the BBS API's JSON"));
  registerTask(program.command('task').description("manage tasks, in the BBS API's JSON"));
  registerDomain(program.command('domain').description('list domains and mark them as fresh'));
}
