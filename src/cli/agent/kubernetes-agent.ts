import { KubernetesApi } from '../../agent/kubernetes/api.js';
import { inCluster } from '../../agent/kubernetes/credentials.js';
import { readKubeconfig } from '../../agent/kubernetes/kubeconfig.js';
import { kubernetesSource } from '../../agent/kubernetes/kubernetes-source.js';
import { runAgent } from '../../agent/run-agent.js';
import { socketPathFault } from '../../agent/socket-file.js';
import { isDomain } from '../../api/nodes/names.js';
import { systemClock } from '../../platform/clock.js';
import { createLogger } from '../../platform/logger.js';
import { stopRequested } from '../daemons/lifecycle.js';
import { UsageError } from '../usage-error.js';

export interface AgentFlags {
  agentSocket: string;
  criResmgrSocket: string;
  kubeconfig?: string;
  configNs: string;
  configmapName: string;
  labelName: string;
}

function checkUsage(nodeName: string, flags: AgentFlags): void {
  if (nodeName === '') throw new UsageError('set NODE_NAME to the name of this Kubernetes node');
  const names = { NODE_NAME: nodeName, '--config-ns': flags.configNs, '--configmap-name': flags.configmapName };
  for (const [what, name] of Object.entries(names)) {
    if (!isDomain(name))
      throw new UsageError(`${what} "${name}" is not a Kubernetes name: use lower-case letters, digits, "-" and "."`);
  }
  const fault = socketPathFault(flags.criResmgrSocket);
  if (fault) throw new UsageError(`--cri-resmgr-socket: ${fault}`);
}

export async function runKubernetesAgent(flags: AgentFlags): Promise<void> {
  const nodeName = process.env.NODE_NAME ?? '';
  checkUsage(nodeName, flags);
  const api = new KubernetesApi(flags.kubeconfig ? readKubeconfig(flags.kubeconfig) : inCluster(process.env));
  const parts = { clock: systemClock, logger: createLogger() };
  const { configNs: namespace, configmapName: configMapName, labelName: groupLabel } = flags;
  const source = kubernetesSource({ ...parts, api, nodeName, namespace, configMapName, groupLabel });
  const stopping = stopRequested();
  const agent = await runAgent({
    ...parts,
    source,
    socketPath: flags.agentSocket,
    managerSocketPath: flags.criResmgrSocket,
  });
  process.stdout.write(`ready: the agent of ${nodeName} serves ${flags.agentSocket}\n`);
  await stopping;
  await agent.stop();
}
