import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { apply, cluster, statusOf, writeFiles } from '../apps/support.js';
import { portOf, request, startRouter, steadyTraffic } from '../router/support.js';
import { sandbox } from '../support/cluster.js';

// It dies at once on SIGTERM, and takes a moment over each answer, so only skep keeps a request from being cut off.
const WEB = `const { appendFileSync, existsSync } = require('fs');
const { VERSION, KEY = '', SCRATCH, INSTANCE_INDEX, PORT } = process.env;
if (VERSION === 'broken' || existsSync(\`\${SCRATCH}/break-\${VERSION}-\${INSTANCE_INDEX}\`)) throw new Error('cannot start with ' + KEY);
require('http').createServer((request, response) => {
  if (request.url === '/health') return response.writeHead(existsSync(\`\${SCRATCH}/hold-\${VERSION}-\${INSTANCE_INDEX}\`) ? 503 : 200).end();
  let body = '';
  request.on('data', (data) => (body += data)).on('end', () => {
    if (body) appendFileSync(SCRATCH + '/posts', body + '\\n');
    setTimeout(() => response.end(VERSION + KEY), 30);
  });
}).listen(PORT, '127.0.0.1', () => console.log('listening as ' + VERSION));`;

/** A server, two cells and a router, and a routed service whose instances the test can hold back or break. */
export async function routedCluster() {
  const box = sandbox();
  const { server, cells } = await cluster(box, 'a', 'b');
  const router = await startRouter(box, server);
  const scratch = box.scratch();
  writeFiles(box, { 'web/server.cjs': WEB, 'scratch/.keep': '' });
  const service = { source: 'web', command: [process.execPath, 'server.cjs'], port: 8080, health: { http: '/health' } };

  return {
    box,
    server,
    cells,
    router,
    deploy(version, { env, ...fields } = {}, ...flags) {
      const web = {
        ...service,
        rollout: { watch: '0s' },
        routes: ['app.test'],
        env: { VERSION: version, SCRATCH: scratch, ...env },
        ...fields,
      };
      return apply(box, { services: { web } }, ...flags);
    },
    answer: async () => (await request(portOf(router))).text,
    settled: (revision, instances) =>
      expect
        .poll(() => statusOf(box), { interval: 200 })
        .toMatchObject({ state: 'healthy', revision, services: [{ healthy: instances, previous: 0, stopping: 0 }] }),

    /** No request may fail meanwhile, and each POST must arrive exactly once. */
    async underTraffic(work) {
      const traffic = steadyTraffic(portOf(router), { clients: 4 });
      await traffic.goesOn();
      await work();
      await traffic.goesOn();
      const { failures, posts } = await traffic.stop();
      expect(failures).toEqual([]);
      expect(readFileSync(join(scratch, 'posts'), 'utf8').trim().split('\n').sort()).toEqual(posts.sort());
    },
  };
}
