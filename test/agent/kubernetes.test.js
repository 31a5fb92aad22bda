import { chmodSync, copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { KubernetesApi } from '../../src/agent/kubernetes/api.js';
import { inCluster } from '../../src/agent/kubernetes/credentials.js';
import { readKubeconfig } from '../../src/agent/kubernetes/kubeconfig.js';
import { formatQuantity, parseQuantity } from '../../src/api/nodes/quantity.js';
import { ROOT, sandbox } from '../support/cluster.js';
import { needPeer } from '../support/peers.js';
import { agentContract } from './support/contract.js';
import { HAS_PEERS, INSTALL_PEERS, startKubernetes, writeKubeconfig } from './support/kubernetes.js';
import { startManager } from './support/manager.js';
import { kubernetesWorld } from './support/worlds.js';

let kube;
beforeAll(async () => HAS_PEERS && void (kube = await startKubernetes()), 150_000);
afterAll(() => kube?.stop());

function open(context, whenDone = context.onTestFinished, options = {}) {
  needPeer(context, HAS_PEERS, INSTALL_PEERS);
  return kubernetesWorld(kube, whenDone, options);
}

agentContract(open);

describe.concurrent('on Kubernetes alone', () => {
  test('what was deleted while the watch was broken is noticed', async (context) => {
    const { client, nodeName, setConfig, removeConfig, cutOff, reconnect } = await open(context);
    await setConfig('default', { from: 'default' });
    await setConfig(`node.${nodeName}`, { from: 'node' });
    await context.expect.poll(async () => (await client.getConfig()).config).toEqual({ from: 'node' });
    cutOff();
    await removeConfig(`node.${nodeName}`);
    reconnect();
    await context.expect.poll(async () => (await client.getConfig()).config).toEqual({ from: 'default' });
  });

  test('a deleted node fails the probe, and SIGTERM ends the agent', async (context) => {
    const { box, agent, client, nodeName, socketPath } = await open(context, undefined, { labels: {} });
    const probe = () => box.skep(['agent', '-probe', '-agent-socket', socketPath]);
    await context.expect(client.patchNode([{ op: 'add', path: '/metadata/labels/a', value: '' }])).rejects.toThrow();
    await client.setLabels({ made: 'with-its-map' });
    await context.expect.poll(probe).toMatchObject({ code: 0, stdout: 'healthy\n' });
    await kube.call('DELETE', `/api/v1/nodes/${nodeName}`);
    await context.expect.poll(probe).toMatchObject({ code: 1, stderr: expect.stringMatching(/not found/) });
    context.expect(await agent.stop()).toMatchObject({ code: 0, stderr: '' });
    context.expect((await probe()).stderr).toMatch(/no such socket/);
  });

  test('before it has heard from Kubernetes, GetConfig fails rather than say that there is none', async (context) => {
    const { agent, client, cutOff } = await open(context);
    await agent.stop('SIGKILL');
    cutOff();
    await agent.restart();
    await context.expect(client.getConfig()).rejects.toThrow(/not known yet.*cannot reach Kubernetes/);
  });
});

test('Adjustments are pushed once their type is installed, and their status is written', async (context) => {
  const { nodeName, managerSocketPath } = await open(context);
  const manager = await startManager(managerSocketPath, context.onTestFinished);
  await expect.poll(() => manager.adjustments).toEqual([{}]);

  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  await kube.call('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
    metadata: { name: 'adjustments.criresmgr.intel.com' },
    spec: {
      group: 'criresmgr.intel.com',
      names: { kind: 'Adjustment', plural: 'adjustments' },
      scope: 'Namespaced',
      versions: [{ name: 'v1alpha1', served: true, storage: true, schema }],
    },
  });
  const path = '/apis/criresmgr.intel.com/v1alpha1/namespaces/kube-system/adjustments';
  const create = (name, spec) =>
    kube.call('POST', path, {
      apiVersion: 'criresmgr.intel.com/v1alpha1',
      kind: 'Adjustment',
      metadata: { name },
      spec,
    });
  const statusOf = async (name) => (await kube.call('GET', `${path}/${name}`)).status?.nodes;
  const [here, elsewhere, classes] = [{ nodes: ['node-*'] }, { nodes: ['other'] }, { rdt: 'gold' }];
  manager.replies.setAdjustment = () => ({ errors: { container: 'no such class' } });
  await expect.poll(() => create('theirs', { scope: [elsewhere], classes })).toBeDefined();
  await create('ours', { scope: [elsewhere, here], classes });
  await expect.poll(() => statusOf('ours')).toEqual({ [nodeName]: { errors: { container: 'no such class' } } });

  manager.replies.setAdjustment = () => ({});
  await kube.call('PATCH', `${path}/ours`, { spec: { scope: [elsewhere] } });
  await expect.poll(() => statusOf('ours')).toEqual({});
  expect(manager.adjustments).toEqual([{}, { ours: { scope: [here], classes } }, {}]);
  expect(manager.configs).toHaveLength(1);
  expect(await statusOf('theirs')).toBeUndefined();
});

test('the API server accepts the example DaemonSet', async (context) => {
  needPeer(context, HAS_PEERS, INSTALL_PEERS);
  const { stdout } = await kube.kubectl(
    'create',
    '--dry-run=server',
    '--filename',
    join(ROOT, 'examples/kubernetes/daemonset.yaml'),
  );
  expect(stdout).toMatch(/skep-agent created/);
});

test('quantities have the canonical form that the API server gives them', async (context) => {
  needPeer(context, HAS_PEERS, INSTALL_PEERS);
  const numbers = ['0', '1', '007', '1000', '1024', '2000', '1536', '1.5', '0.25', '.5', '1000000', '2048'];
  const suffixes = ['', 'n', 'm', 'k', 'M', 'G', 'Ki', 'Mi', 'Ti', 'e0', 'e2', 'e3', 'e-3', 'e7'];
  const texts = numbers.flatMap((number) => suffixes.map((suffix) => number + suffix));
  // A name in Kubernetes' own domain may have a fraction.
  const byName = (amountOf) => Object.fromEntries(texts.map((text) => [`kubernetes.io/q${text}`, amountOf(text)]));
  const stored = async (name, capacity) =>
    (await kube.call('POST', '/api/v1/nodes', { metadata: { name }, status: { capacity } })).status.capacity;
  const ours = byName((text) => formatQuantity(parseQuantity('', text)));
  // It leaves a few odd spellings as they came, such as 007.
  const rewritten = Object.entries(await stored('typed', byName(String))).filter(
    ([name, text]) => name !== `kubernetes.io/q${text}`,
  );
  expect(rewritten.length).toBeGreaterThan(100);
  expect(ours).toMatchObject(Object.fromEntries(rewritten));
  expect(await stored('canonical', ours)).toEqual(ours);
});

describe('credentials', () => {
  const ACCOUNT = 'system:serviceaccount:kube-system:skep-agent';
  const base64Of = (path) => readFileSync(path, 'base64');
  const listNodes = async (cluster) =>
    (await new KubernetesApi(cluster).call({ path: '/api/v1/nodes?limit=1', signal: AbortSignal.timeout(30_000) }))
      .kind;

  /** A folder with the files that a kubeconfig may name by relative paths, and a plugin that prints `status.json`. */
  function setUp(context) {
    needPeer(context, HAS_PEERS, INSTALL_PEERS);
    const { folder } = sandbox();
    const write = (name, content) => writeFileSync(join(folder, name), content);
    for (const [name, from] of Object.entries({ 'ca.crt': kube.caFile, cert: kube.certFile, key: kube.keyFile })) {
      copyFileSync(from, join(folder, name));
    }
    write('token', `${kube.token}\n`);
    write(
      'plugin',
      `#!/bin/sh\ncd "$1"; echo "$KUBERNETES_EXEC_INFO" >> runs\nprintf '{"apiVersion":"%s","status":%s}' "$VERSION" "$(cat status.json)"`,
    );
    chmodSync(join(folder, 'plugin'), 0o755);
    const apiVersion = 'client.authentication.k8s.io/v1';
    return {
      folder,
      write,
      exec: {
        apiVersion,
        command: './plugin',
        args: [folder],
        env: [{ name: 'VERSION', value: apiVersion }],
        provideClusterInfo: true,
      },
      runs: () =>
        readFileSync(join(folder, 'runs'), 'utf8')
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line)),
      read: (user, cluster = { 'certificate-authority': 'ca.crt' }) =>
        readKubeconfig(writeKubeconfig(join(folder, 'kubeconfig'), { server: kube.url, ...cluster }, user)),
    };
  }

  test('a client certificate, from files or inline', async (context) => {
    const { read } = setUp(context);
    expect(await listNodes(read({ 'client-certificate': 'cert', 'client-key': 'key' }))).toBe('NodeList');
    const inline = { 'client-certificate-data': base64Of(kube.certFile), 'client-key-data': base64Of(kube.keyFile) };
    expect(await listNodes(read(inline, { 'certificate-authority-data': base64Of(kube.caFile) }))).toBe('NodeList');
    await expect(listNodes(read({}))).rejects.toThrow(/403.*system:anonymous/);
  });

  test("a token file, like a pod's token, is read again when it has been replaced", async (context) => {
    const { read, write, folder } = setUp(context);
    const pod = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: String(kube.port) };
    for (const cluster of [read({ tokenFile: 'token' }), inCluster(pod, folder)]) {
      write('token', 'expired');
      await expect(listNodes(cluster)).rejects.toThrow(/401/);
      write('token', `${kube.token}\n`);
      expect(await listNodes(cluster)).toBe('NodeList');
    }
  });

  test('an exec plugin runs once, and again when what it gave has expired or is turned down', async (context) => {
    const { read, write, exec, runs } = setUp(context);
    const cluster = read({ exec });
    write('status.json', JSON.stringify({ token: 'revoked' }));
    await cluster.credentials();
    write('status.json', JSON.stringify({ token: kube.token, expirationTimestamp: '2001-01-01T00:00:00Z' }));
    expect(await listNodes(cluster)).toBe('NodeList');
    const [clientCertificateData, clientKeyData] = [kube.certFile, kube.keyFile].map((path) =>
      readFileSync(path, 'utf8'),
    );
    write('status.json', JSON.stringify({ clientCertificateData, clientKeyData }));
    expect(await Promise.all([listNodes(cluster), listNodes(cluster)])).toEqual(['NodeList', 'NodeList']);
    await listNodes(cluster);
    expect(runs()).toHaveLength(3);
    expect(runs()[0]).toMatchObject({
      kind: 'ExecCredential',
      spec: { interactive: false, cluster: { server: kube.url } },
    });
    const missing = { ...exec, command: './absent', installHint: 'Install it.' };
    await expect(listNodes(read({ exec: missing }))).rejects.toThrow(/absent failed: no such file.*Install it/);
  });

  test('impersonation', async (context) => {
    const { read } = setUp(context);
    expect(await listNodes(read({ token: kube.adminToken, as: ACCOUNT }))).toBe('NodeList');
    await expect(listNodes(read({ token: kube.adminToken, as: 'guest', 'as-groups': ['a', 'b'] }))).rejects.toThrow(
      /403.*guest/,
    );
  });

  test("the server's certificate is checked, unless the kubeconfig says not to", async (context) => {
    const { read } = setUp(context);
    const listAs = (cluster) => listNodes(read({ token: kube.token }, cluster));
    await expect(listAs({})).rejects.toThrow(/certificate/);
    await expect(listAs({ 'certificate-authority': 'ca.crt', 'tls-server-name': 'other' })).rejects.toThrow(/altnames/);
    expect(await listAs({ 'certificate-authority': 'ca.crt', 'tls-server-name': 'kubernetes' })).toBe('NodeList');
    expect(await listAs({ 'insecure-skip-tls-verify': true })).toBe('NodeList');
  });
});
