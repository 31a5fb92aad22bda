// A real kube-apiserver and etcd on loopback, with the RBAC role that skep ships.
import { execFile, spawn } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { vi } from 'vitest';
import { ROOT } from '../../support/cluster.js';
import { PEERS_FOLDER } from '../../support/peers.js';

export const run = promisify(execFile);
export const peer = (program) => join(PEERS_FOLDER, 'kubernetes/bin', program);
export const HAS_PEERS = ['kube-apiserver', 'etcd', 'kubectl', 'grpcurl'].every((program) => existsSync(peer(program)));
export const INSTALL_PEERS = 'run .ci/peers/kubernetes.sh';

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

export function writeKubeconfig(path, cluster, user) {
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'here',
    contexts: [{ name: 'here', context: { cluster: 'test', user: 'someone' } }],
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'someone', user }],
  };
  writeFileSync(path, JSON.stringify(config));
  return path;
}

export async function startKubernetes() {
  const folder = mkdtempSync(join(tmpdir(), 'skep-kube-'));
  const at = (name) => join(folder, name);
  const [port, ...etcdPorts] = await freePorts(3);
  const [etcd, etcdPeer] = etcdPorts.map((number) => `http://127.0.0.1:${number}`);
  const [url, adminToken, caFile] = [`https://127.0.0.1:${port}`, randomUUID(), at('certs/apiserver.crt')];
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  writeFileSync(at('sa.key'), privateKey.export({ type: 'pkcs1', format: 'pem' }));
  writeFileSync(at('tokens.csv'), `${adminToken},admin,1,"system:masters"\n`);
  // Its own CA, and by its name the agent's service account.
  const subject = '/CN=system:serviceaccount:kube-system:skep-agent';
  const certificate = 'req -x509 -newkey rsa:2048 -nodes -days 1 -keyout client.key -out client.crt -subj';
  await run('openssl', [...certificate.split(' '), subject], { cwd: folder });

  let log = '';
  const start = (program, flags) => {
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    const child = spawn(peer(program), args, { cwd: folder, stdio: ['ignore', 'ignore', 'pipe'] });
    child.stderr.on('data', (chunk) => (log = (log + chunk).slice(-4000)));
    return { child, exited: once(child, 'exit') };
  };
  const processes = [
    start('etcd', {
      'data-dir': 'etcd',
      'listen-client-urls': etcd,
      'advertise-client-urls': etcd,
      'listen-peer-urls': etcdPeer,
      'initial-advertise-peer-urls': etcdPeer,
      'initial-cluster': `default=${etcdPeer}`,
    }),
    start('kube-apiserver', {
      'etcd-servers': etcd,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'secure-port': port,
      'endpoint-reconciler-type': 'none',
      'watch-cache': false,
      'cert-dir': 'certs',
      'token-auth-file': 'tokens.csv',
      'client-ca-file': 'client.crt',
      'authorization-mode': 'RBAC',
      'service-cluster-ip-range': '10.0.0.0/24',
      'service-account-issuer': 'https://localhost',
      'service-account-key-file': 'sa.key',
      'service-account-signing-key-file': 'sa.key',
    }),
  ];

  async function stop() {
    await Promise.all(processes.map(({ child, exited }) => (child.kill('SIGKILL'), exited)));
    rmSync(folder, { recursive: true, force: true });
  }

  /** As an admin. Throws a refusal. */
  async function call(method, path, body) {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const headers = { authorization: `Bearer ${adminToken}`, 'content-type': type };
    const sent = request(url + path, { method, headers, ca: readFileSync(caFile) }).end(body && JSON.stringify(body));
    const [response] = await once(sent, 'response');
    const answer = await text(response);
    if (response.statusCode >= 300) throw new Error(`${method} ${path}: ${response.statusCode} ${answer}`);
    return answer.startsWith('{') ? JSON.parse(answer) : answer;
  }

  const admin = writeKubeconfig(
    at('admin.json'),
    { server: url, 'certificate-authority': caFile },
    { token: adminToken },
  );
  const kubectl = (...args) => run(peer('kubectl'), ['--kubeconfig', admin, '--cache-dir', at('cache'), ...args]);
  try {
    await vi.waitFor(() => call('GET', '/readyz'), { timeout: 80_000, interval: 200 });
    await vi.waitFor(() => call('GET', '/api/v1/namespaces/kube-system'), { timeout: 30_000 });
    await kubectl('apply', '--validate=false', '--filename', join(ROOT, 'examples/kubernetes/rbac.yaml'));
    const account = '/api/v1/namespaces/kube-system/serviceaccounts/skep-agent';
    const { token } = (await call('POST', `${account}/token`, { spec: {} })).status;
    return {
      url,
      port,
      caFile,
      token,
      adminToken,
      certFile: at('client.crt'),
      keyFile: at('client.key'),
      call,
      kubectl,
      stop,
    };
  } catch (cause) {
    await stop();
    throw new Error(`Kubernetes did not start: ${cause.message}\n${log}`, { cause });
  }
}
