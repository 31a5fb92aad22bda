// What a person waits for: commands against `skep dev`, from their start to their exit, beside a Node that does nothing.
import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { sandbox, SKEP } from '../test/support/cluster.js';
import { median, report, timed } from './support/measure.js';

const [REPEATS, DEPLOYS] = [21, 9];
const SERVER = `require('node:http').createServer((_, answer) => answer.end('ok')).listen(process.env.PORT, '127.0.0.1');`;

const box = sandbox(null);
const cwd = join(box.folder, 'app');
// Node reads that file at every start, which would hide a command's own time in the ratios.
const env = { ...box.env, NODE_EXTRA_CA_CERTS: undefined };
const node = (...args) => timed(() => promisify(execFile)(process.execPath, args, { cwd, env }));

try {
  const dev = await box.dev();
  mkdirSync(cwd);
  // By default a new instance is watched for 5 s, which would be most of a deploy.
  const web = { command: 'node server.js', source: '.', port: 8080, health: { http: '/' }, rollout: { watch: '0s' } };
  writeFileSync(join(cwd, 'skep.yaml'), JSON.stringify({ app: 'shop', services: { web } }));
  writeFileSync(join(cwd, 'server.js'), SERVER);
  writeFileSync(join(cwd, 'empty.js'), '');
  writeFileSync(join(cwd, 'call.js'), `require('node:http').get('${dev.url}/healthz', (answer) => answer.resume());`);
  await node(SKEP, 'apply');

  const commands = {
    'bare node': ['empty.js'],
    'node with one HTTP call': ['call.js'],
    'skep cells': [SKEP, 'cells'],
    'skep status APP': [SKEP, 'status', 'shop'],
    'skep apply, with nothing changed': [SKEP, 'apply'],
  };
  const times = Object.keys(commands).map(() => []);
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    for (const [at, args] of Object.values(commands).entries()) times[at].push(await node(...args));
  }
  for (const [at, label] of Object.keys(commands).entries()) {
    report(label, median(times[at]), 'ms', `${(median(times[at]) / median(times[0])).toFixed(1)} times node`);
  }

  const deploys = [];
  for (let change = 0; change < DEPLOYS; change++) {
    writeFileSync(join(cwd, 'server.js'), `${SERVER} // ${change}`);
    deploys.push(await node(SKEP, 'apply'));
  }
  report('skep apply of a changed line, until live', median(deploys), 'ms');
} finally {
  await box.close();
}
