import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { encode } from '../../src/model/index.js';
import { sandbox } from '../support/cluster.js';
import { findOnPath, needPeer } from '../support/peers.js';
import { clientOf, collect } from './support.js';

const SELF_SIGNED =
  'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bbs -addext subjectAltName=IP:127.0.0.1';

test('calls, streams and commands pass a server that demands a client certificate, as Diego does', async (context) => {
  needPeer(context, findOnPath('openssl'), 'apt-get install openssl');
  const box = sandbox();
  execFileSync('openssl', `${SELF_SIGNED} -keyout key.pem -out cert.pem`.split(' '), {
    cwd: box.folder,
    stdio: 'pipe',
  });
  const [cert, key] = ['cert.pem', 'key.pem'].map((name) => readFileSync(join(box.folder, name), 'utf8'));
  const tls = { ca: cert, cert, key };
  const server = https.createServer({ ...tls, requestCert: true }, (request, response) => {
    const streams = request.url.includes('events');
    response.setHeader('content-type', streams ? 'text/event-stream' : 'application/x-protobuf');
    response.write(streams ? 'event: task_removed\ndata: CgA=\n\n' : encode('DomainsResponse', { domains: ['hive'] }));
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `https://127.0.0.1:${server.address().port}`;

  expect(await clientOf(url, { tls }).domains()).toEqual(['hive']);
  expect(await collect(clientOf(url, { tls }).taskEvents())).toMatchObject([{ type: 'task_removed' }]);
  const flags = ['--server', url, '--ca-file', 'cert.pem', '--cert-file', 'cert.pem', '--key-file', 'key.pem'];
  expect(await box.skep(['domain', 'list', ...flags])).toMatchObject({ code: 0, stdout: '"hive"\n' });

  const distrusting = clientOf(url, { attempts: 1 });
  const refusal = { message: expect.stringMatching(/self.signed certificate/), maybeApplied: false };
  await expect(distrusting.cancelTask('t')).rejects.toMatchObject(refusal);
  await expect(distrusting.taskEvents().ready).rejects.toMatchObject(refusal);
});
