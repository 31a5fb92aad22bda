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
    .description('serve the Agent socket for the Kubernetes node that NODE_NAME names')
    .hook('preAction', () => needLinux('skep agent'))
    .addOption(flag('--agent-socket <path>', 'where the Agent is served').default(`${folder}/cri-resmgr-agent.sock`))
    .addOption(
      flag('--cri-resmgr-socket <path>', 'where the configuration is pushed').default(
        `${folder}/cri-resmgr-config.sock`,
      ),
    )
    .addOption(flag('--kubeconfig <file>', "how to reach Kubernetes (default: as the pod's service account)"))
    .addOption(flag('--config-ns <namespace>', 'where the ConfigMaps and Adjustments are').default('kube-system'))
    .addOption(flag('--configmap-name <name>', "what the ConfigMaps' names start with").default('cri-resmgr-config'))
    .addOption(flag('--label-name <key>', "the label that names the node's group").default(GROUP_LABEL))
    .option('--probe [query]', 'only ask the agent on --agent-socket for its health; exits with 1 unless it is good')
    .action(async (flags: AgentFlags & { probe?: string | true }) => {
      if (flags.probe === undefined) return (await import('../agent/kubernetes-agent.js')).runKubernetesAgent(flags);
      return (await import('../agent/probe.js')).probeAgent(flags.agentSocket, flags.probe === true ? '' : flags.probe);
    });
  acceptSingleDashes(agent);
}

function registerNodeConfig(program: Command): void {
  const parent = program.command('node-config').description("set, show and remove what cells' Agent sockets hand out");
  const scoped = (usage: string, description: string, traits?: ClientTraits): Command =>
    clientCommand(parent, usage, description, traits)
      .addOption(new Option('--node <id>', 'for one cell').conflicts(['group', 'default']))
      .addOption(
        new Option('--group <name>', `for cells whose label ${GROUP_LABEL} has this value`).conflicts('default'),
      )
      .option('--default', 'for cells that are in no group');
  const load = (): Promise<typeof import('../agent/node-config.js')> => import('../agent/node-config.js');

  scoped('set [KEY=VALUE...]', 'set keys of a configuration; its other keys stay').action(
    async (pairs: string[], flags: NodeConfigFlags) => (await load()).setConfig(pairs, flags),
  );
  scoped('get', 'show every configuration or one; with --node, the one in force on that cell', READS)
    .option('--json', 'print JSON')
    .action(async (flags: NodeConfigFlags) => (await load()).showConfig(flags));
  scoped('remove [KEY...]', 'remove keys of a configuration, or all of it')
    .option('-y, --yes', 'do not ask')
    .action(async (keys: string[], flags: NodeConfigFlags) => (await load()).removeConfig(keys, flags));
}

export function register(program: Command): void {
  registerAgent(program);
  registerNodeConfig(program);
}
