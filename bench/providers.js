// What a plan with the aws provider costs the server, and how long it takes beside `terraform plan` of the same resources.
// All of it runs in a network namespace that has only loopback, against moto.
import { execFile, spawn, spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { writeFiles } from '../test/apps/support.js';
import { sandbox } from '../test/support/cluster.js';
import { PEERS_FOLDER } from '../test/support/peers.js';
import { apiOf } from './support/api.js';
import { longestStallMs, median, ownMib, report, timed, until } from './support/measure.js';

const ROUNDS = 5;
const MOTO_PORT = '5555';
const MOTO_URL = `http://127.0.0.1:${MOTO_PORT}`;
const [MIRROR, MOTO, TERRAFORM] = [
  'aws/provider/plugins',
  'aws/moto/bin/moto_server',
  'terraform/terraform-1/bin/terraform',
].map((path) => join(PEERS_FOLDER, path));

if (![MIRROR, MOTO, TERRAFORM].every(existsSync) || process.getuid() !== 0) {
  console.log('skipped: be root, and run .ci/peers/terraform.sh and bench/support/aws-peers.sh');
  process.exit();
}
if (process.argv[2] !== 'isolated') {
  const inside = ['sh', '-ec', 'ip link set lo up; exec "$@"', 'sh', process.execPath, process.argv[1], 'isolated'];
  process.exit(spawnSync('unshare', ['--net', ...inside], { stdio: 'inherit' }).status ?? 1);
}
if (Object.keys(networkInterfaces()).join() !== 'lo') throw new Error('this must run with nothing but loopback');

const settings = {
  region: 'us-east-1',
  access_key: 'test',
  secret_key: 'test',
  skip_credentials_validation: true,
  skip_metadata_api_check: 'true',
  skip_requesting_account_id: true,
  s3_use_path_style: true,
  endpoints: [Object.fromEntries(['s3', 's3control', 'ssm', 'iam', 'sts'].map((service) => [service, MOTO_URL]))],
};
const resourcesOf = (name) => ({
  aws_s3_bucket: { bucket: `${name}-files` },
  aws_ssm_parameter: { name: `/${name}/colour`, type: 'String', value: 'green' },
  aws_iam_user: { name },
});
const eachResource = (name, entry) => Object.fromEntries(Object.entries(resourcesOf(name)).map(entry));

const box = sandbox(null);
const env = { PATH: process.env.PATH, HOME: box.folder, CHECKPOINT_DISABLE: '1' };
Object.assign(box.env, { HOME: box.folder, HTTP_PROXY: '', HTTPS_PROXY: '', http_proxy: '', https_proxy: '' });
writeFiles(box, {
  'skep.yaml': JSON.stringify({
    app: 'shop',
    jobs: { idle: { command: 'true' } },
    providers: { aws: { with: settings } },
    resources: eachResource('shop', ([type, attributes], at) => [`part${at}`, { type, with: attributes }]),
  }),
  'main.tf.json': JSON.stringify({
    terraform: { required_providers: { aws: { source: `${readdirSync(MIRROR)[0]}/hashicorp/aws` } } },
    provider: { aws: settings },
    resource: eachResource('other', ([type, attributes]) => [type, { part: attributes }]),
  }),
  '.terraformrc': `provider_installation {\n filesystem_mirror { path = "${MIRROR}" }\n}\n`,
});
const terraform = (...args) => promisify(execFile)(TERRAFORM, args, { cwd: box.folder, env });

async function skep(...args) {
  const { code, stdout, stderr } = await box.skep(args);
  if (code !== 0) throw new Error(`skep ${args[0]}: ${stderr}`);
  return stdout;
}

async function emptyPlan() {
  const output = await skep('plan');
  if (!output.includes('Nothing would change')) throw new Error(output);
}

try {
  spawn(MOTO, ['--host', '127.0.0.1', '--port', MOTO_PORT], { cwd: box.folder, env, stdio: 'ignore' });
  await until(() => fetch(MOTO_URL).catch(() => false), { everyMs: 200 });
  const dev = await box.dev('--plugin-dir', MIRROR);
  const api = apiOf(dev);
  // A server that has an app has loaded the code for manifests, which is not what is measured here.
  writeFiles(box, { 'plain.yaml': 'app: plain\njobs: { idle: { command: "true" } }' });
  await skep('apply', 'plain.yaml');

  const stalls = [];
  async function watched(work) {
    let ms;
    stalls.push(await longestStallMs(api, async () => (ms = await timed(work))));
    return ms;
  }
  report('first plan, with no schema cached', await watched(() => skep('plan')), 'ms');
  report('apply', await watched(() => skep('apply')), 'ms');
  report('three plans at once', await watched(() => Promise.all([emptyPlan(), emptyPlan(), emptyPlan()])), 'ms');
  report('longest stall of the API in those', Math.max(...stalls), 'ms', 'target: 50 ms');

  await terraform('init');
  await terraform('apply', '-auto-approve');
  // The probes have made garbage of their own, so memory is read on a server that has had none.
  await dev.stop();
  const { pid } = await dev.restart();
  await skep('apply', 'plain.yaml');
  const before = ownMib(pid);
  const [ours, theirs] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    ours.push(await timed(emptyPlan));
    theirs.push(await timed(() => terraform('plan', '-detailed-exitcode')));
  }
  report(`repeated plan, median of ${ROUNDS}`, median(ours), 'ms', `terraform plan: ${median(theirs).toFixed(0)} ms`);
  report("the server's memory afterwards", ownMib(pid), 'MiB', `before: ${before.toFixed(1)} MiB`);
  await skep('remove', 'shop', '--yes');
} finally {
  await box.close();
}
