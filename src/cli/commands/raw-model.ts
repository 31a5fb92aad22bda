import { type Command, InvalidArgumentError } from 'commander';
import type { ClientTraits } from '../contexts/choose.js';
import { clientCommand, READS } from '../options.js';
import type { ConnectOptions } from '../raw-model/connect.js';

type Runners = typeof import('../raw-model/runners.js');

const SPEC = 'The spec is JSON, or @FILE, or - for standard input.';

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
    .option('--ca-file <file>', "the CA of the server's certificate, in PEM")
    .option('--cert-file <file>', 'a client certificate, as Diego requires')
    .option('--key-file <file>', "the client certificate's key");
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

const reads = (command: Command): Command => command.option('--json', 'print JSON, as it always does');
const lists = (command: Command): Command => reads(command).option('-d, --domain <name>', 'only this domain');
const onCell = (command: Command): Command => command.option('-c, --cell-id <id>', 'only what is on this cell');
const destroys = (command: Command): Command => command.option('-y, --yes', 'do not ask first');

function registerLrp(lrp: Command): void {
  lists(add(lrp, 'list', 'Print the desired LRPs.', 'listLrps', READS));
  reads(add(lrp, 'get <guid>', 'Print one desired LRP.', 'getLrp', READS));
  add(lrp, 'create <spec>', `Desire an LRP. ${SPEC}`, 'createLrp');
  add(
    lrp,
    'update <guid> <spec>',
    `Change instances, routes, annotation, metric tags or image credentials. ${SPEC}`,
    'updateLrp',
  );
  destroys(add(lrp, 'delete <guid>', 'Remove an LRP and stop its instances.', 'deleteLrp'));
  onCell(lists(add(lrp, 'instances [guid]', 'Print the actual LRPs.', 'listInstances', READS))).option(
    '-i, --index <n>',
    'only this index',
    parseIndex,
  );
  destroys(
    add(lrp, 'retire <guid>', 'Stop one instance, which is replaced if it is still wanted.', 'retireInstance'),
  ).argument('<index>', 'its index', parseIndex);
  lists(add(lrp, 'scheduling-infos', 'Print what placement needs of each desired LRP.', 'listSchedulingInfos', READS));
  onCell(reads(add(lrp, 'events', 'Follow the events of LRPs and their instances.', 'followLrps', READS)));
}

function registerTask(task: Command): void {
  onCell(lists(add(task, 'list', 'Print the tasks.', 'listTasks', READS)));
  reads(add(task, 'get <guid>', 'Print one task.', 'getTask', READS));
  add(task, 'create <spec>', `Desire a task. ${SPEC}`, 'createTask');
  destroys(add(task, 'cancel <guid>', 'Stop a pending or running task.', 'cancelTask'));
  destroys(add(task, 'delete <guid>', 'Delete a completed task.', 'deleteTask'));
  reads(add(task, 'events', 'Follow the events of tasks.', 'followTasks', READS));
}

function registerDomain(domain: Command): void {
  reads(add(domain, 'list', 'Print the fresh domains.', 'listDomains', READS));
  add(domain, 'set <name>', 'Mark a domain as fresh, so that its unwanted instances are stopped.', 'setDomain').option(
    '-t, --ttl <duration>',
    'for how long, such as 90s (default: for ever)',
  );
}

export function register(program: Command): void {
  registerLrp(program.command('lrp').description("work with long-running processes, in the BBS API's JSON"));
  registerTask(program.command('task').description("work with tasks, in the BBS API's JSON"));
  registerDomain(program.command('domain').description('list domains and mark them as fresh'));
}
