import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readKubeconfig } from '../../src/agent/kubernetes/kubeconfig.js';
import { sandbox } from '../support/cluster.js';
import { writeKubeconfig } from './support/kubernetes.js';

test.each([
  { name: '', flags: [], code: 2, cause: /set NODE_NAME/ },
  { name: 'Not/A/Name', flags: [], code: 2, cause: /not a Kubernetes name/ },
  { name: 'a', flags: ['-kubeconfig='], code: 1, cause: /not a Kubernetes pod.*--kubeconfig/ },
  { name: 'a', flags: ['-kubeconfig', 'absent'], code: 1, cause: /kubeconfig absent: no such file/ },
])('skep agent $flags for the node "$name" says $cause', async ({ name, flags, code, cause }) => {
  const env = { NODE_NAME: name, KUBERNETES_SERVICE_HOST: '', KUBERNETES_SERVICE_PORT: '' };
  const result = await sandbox().skep(['agent', '-agent-socket=a.sock', '-cri-resmgr-socket=b.sock', ...flags], {
    env,
  });
  expect(result).toMatchObject({ code, stderr: expect.stringMatching(cause) });
});

const server = 'https://127.0.0.1:1';

test.each([
  [{}, {}, /the cluster "test": server/],
  [{ server, 'proxy-url': 'http://127.0.0.1:2' }, {}, /proxy is not supported/],
  [{ server, 'certificate-authority': 'absent' }, {}, /cannot read the CA .*absent/],
  [{ server }, { 'auth-provider': { name: 'oidc' } }, /use an exec plugin/],
  [{ server }, { 'client-certificate-data': 'YQ==' }, /no client-key/],
  [{ server }, { exec: { command: 'x', apiVersion: 'v0' } }, /exec\.apiVersion/],
])('a kubeconfig with %j and %j is refused', (cluster, user, cause) => {
  const path = writeKubeconfig(join(sandbox().folder, 'kubeconfig'), cluster, user);
  expect(() => readKubeconfig(path)).toThrow(cause);
});

test.each([
  ['', /no current-context$/],
  ['current-context: gone', /no context "gone"$/],
  ['token: secret: [', /at line 1, column \d+$/],
])('the kubeconfig %j is refused without being quoted', (text, cause) => {
  const path = join(sandbox().folder, 'kubeconfig');
  writeFileSync(path, text);
  expect(() => readKubeconfig(path)).toThrow(cause);
});
