import { type Command, Option } from 'commander';
import { GROUP_LABEL } from '../../api/nodes/config.js';
import type { AgentFlags } from '../agent/kubernetes-agent.js';
import type { NodeConfigFlags } from '../agent/node-config.js';
import type { ClientTraits } from '../contexts/choose.js';
import { needLinux } from '../linux.js';
import { clientCommand, flag, READS } from '../options.js';

/** Go programs take `-flag` for `--flag`, and the DaemonSets of the agent that this replaces are written that way. */
function acceptSingleDashes(command: Command): void {
  const parseOptions = command.parseOptions.bind(command);
  const isLongFlag = (word: string): boolean =>
    word === '-help' || command.options.some(({ long }) => long === `-${word.split('=')[0]}`);
  command.parseOptions = (words) => parseOptions(words.map((word) => (isLongFlag(word) ? `-${word}` : word)));
}

function registerAgent(program: Command): void {
  const folder = '/var/run/cri-resmgr';
  const agent = program
    .command('agent')
    .description('run the cri-resource-manager Agent for the Kubernetes node named in NODE_NAME')
    .hook('preAction', () => needLinux('skep agent'))
    .addOption(
      flag('--agent-socket <path>', 'the socket on which the agent serves the Agent API').default(
        `${folder}/cri-resmgr-agent.sock`,
      ),
    )
    .addOption(
      flag('--cri-resmgr-socket <path>', 'the socket of cri-resmgr, to which the agent pushes configuration').default(
        `${folder}/cri-resmgr-config.sock`,
      ),
    )
    .addOption(
      flag('--kubeconfig <file>', "the kubeconfig for connecting to Kubernetes (default: the pod's service account)"),
    )
    .addOption(
      flag('--config-ns <namespace>', 'the namespace of the ConfigMaps and Adjustments').default('kube-system'),
    )
    .addOption(flag('--configmap-name <name>', "the prefix of the ConfigMaps' names").default('cri-resmgr-config'))
    .addOption(flag('--label-name <key>', "the label that names the node's group").default(GROUP_LABEL))
    .option('--probe [query]', 'check the health of the agent on --agent-socket, and exit with 1 if it is unhealthy')
    .action(async (flags: AgentFlags & { probe?: string | true }) => {
      if (flags.probe === undefined) return (await import('../agent/kubernetes-agent.js')).runKubernetesAgent(flags);
      return (await import('../agent/probe.js')).probeAgent(flags.agentSocket, flags.probe === true ? '' : flags.probe);
    });
  acceptSingleDashes(agent);
}

function registerNodeConfig(program: Command): void {
  const parent = program
    .command('node-config')
    .description('manage the configuration that cells serve on their Agent sockets');
  const scoped = (usage: string, description: string, traits?: ClientTraits): Command =>
    clientCommand(parent, usage, description, traits)
      .addOption(new Option('--node <id>', 'select the configuration of this cell').conflicts(['group', 'default']))
      .addOption(
        new Option(
          '--group <name>',
          `select the configuration of cells whose label ${GROUP_LABEL} has this value`,
        ).conflicts('default'),
      )
      .option('--default', 'select the configuration of cells that are in no group');
  const load = (): Promise<typeof import('../agent/node-config.js')> => import('../agent/node-config.js');

  scoped('set', 'set keys of a configuration, and keep its other keys')
    .argument('[KEY=VALUE...]', 'the keys to set, with their values')
    .action(async (pairs: string[], flags: NodeConfigFlags) => (await load()).setConfig(pairs, flags));
  scoped('get', 'show the configurations, or with --node the configuration in effect on that cell', READS)
    .option('--json', 'print JSON')
    .action(async (flags: NodeConfigFlags) => (await load()).showConfig(flags));
  scoped('remove', 'remove keys from a configuration, or remove the whole configuration')
    .argument('[KEY...]', 'the keys to remove (default: the whole configuration)')
    .option('-y, --yes', 'do not ask for confirmation')
    .action(async (keys: string[], flags: NodeConfigFlags) => (await load()).removeConfig(keys, flags));
}

export function register(program: Command): void {
  registerAgent(program);
  registerNodeConfig(program);
}
