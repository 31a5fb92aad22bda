// A running agent on each back end, behind the same few handles.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { vi } from 'vitest';
import { AgentClient } from '../../../dist/lib/agent.js';
import { sandbox } from '../../support/cluster.js';
import { writeKubeconfig } from './kubernetes.js';

async function handlesOn(box, nodeName) {
  const socketPath = join(box.folder, 'agent.sock');
  const client = new AgentClient(socketPath);
  const isWell = async () => {
    const fault = await client.healthCheck();
    if (fault) throw new Error(fault);
  };
  await vi.waitFor(isWell, { timeout: 30_000 });
  return { box, nodeName, socketPath, client, managerSocketPath: join(box.folder, 'cri-resmgr-config.sock') };
}

export async function skepWorld(whenDone, ...cellFlags) {
  const box = sandbox(whenDone);
  let server = await box.server();
  const startCell = (...flags) =>
    box.cell(server, 'cell-a', '--agent-socket', join(box.folder, 'agent.sock'), ...flags);
  const cell = await startCell(...cellFlags);
  const skep = (...args) => box.skep([...args, '--server', server.url]);
  async function nodeConfig(verb, scope, ...rest) {
    const [kind, ...name] = scope.split('.');
    const { code, stderr } = await skep('node-config', verb, `--${kind}`, ...name, ...rest);
    if (code !== 0) throw new Error(stderr);
  }
  return {
    ...(await handlesOn(box, 'cell-a')),
    url: server.url,
    cell,
    startCell,
    skep,
    setConfig: (scope, data) => nodeConfig('set', scope, ...Object.entries(data).map((pair) => pair.join('='))),
    removeConfig: (scope) => nodeConfig('remove', scope),
    cutOff: () => server.stop('SIGKILL'),
    reconnect: async () => (server = await server.restart()),
  };
}

/** Passes connections on to a port on loopback, unless it is cut. */
async function relayTo(port, whenDone) {
  const sockets = new Set();
  let isCut = false;
  const server = createServer((near) => {
    if (isCut) return near.destroy();
    const far = connect(port, '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from.on('error', () => {}).on('close', () => (sockets.delete(from), to.destroy())));
      from.pipe(to);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cut = () => ((isCut = true), sockets.forEach((socket) => socket.destroy()));
  whenDone(() => void (cut(), server.close()));
  return { url: `https://127.0.0.1:${server.address().port}`, cut, mend: () => (isCut = false) };
}

let worlds = 0;

/** A node and ConfigMap names of its own, and `skep agent` with the shipped role's token. */
export async function kubernetesWorld(kube, whenDone, { labels = { 'kubernetes.io/os': 'linux' } } = {}) {
  const box = sandbox(whenDone);
  const [nodeName, prefix] = [`node-${++worlds}`, `config-${worlds}`];
  await kube.call('POST', '/api/v1/nodes', { metadata: { name: nodeName, labels } });
  await kube.call('PATCH', `/api/v1/nodes/${nodeName}`, { spec: { taints: null } });
  const relay = await relayTo(kube.port, whenDone);
  const cluster = { server: relay.url, 'certificate-authority': kube.caFile };
  const kubeconfig = writeKubeconfig(join(box.folder, 'kubeconfig'), cluster, { token: kube.token });
  // One dash or two, with a space or an equals sign.
  const flags = [
    ...['-kubeconfig', kubeconfig, `-configmap-name=${prefix}`],
    ...[
      '--agent-socket',
      join(box.folder, 'agent.sock'),
      `--cri-resmgr-socket=${join(box.folder, 'cri-resmgr-config.sock')}`,
    ],
  ];
  const agent = await box.daemon(['agent', ...flags], { env: { NODE_NAME: nodeName } });
  const maps = '/api/v1/namespaces/kube-system/configmaps';
  return {
    ...(await handlesOn(box, nodeName)),
    agent,
    setConfig: (scope, data) =>
      kube
        .call('PATCH', `${maps}/${prefix}.${scope}`, { data })
        .catch(() => kube.call('POST', maps, { metadata: { name: `${prefix}.${scope}` }, data })),
    removeConfig: (scope) => kube.call('DELETE', `${maps}/${prefix}.${scope}`),
    cutOff: relay.cut,
    reconnect: relay.mend,
  };
}
