// A flag or a variable does what its writer expects, is refused with the fix, or, if someone may mean it, gets a warning.
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { sandbox } from '../support/cluster.js';

/** Nothing listens there. */
const NOWHERE = 'http://127.0.0.1:1';
const wordsOf = (line) => line.split(' ').map((word) => (word === '""' ? '' : word));

test.for([
  ['remove shop --yes --server ""', {}, '--server is empty'],
  ['remove shop --yes --credentials ""', {}, '--credentials is empty'],
  ['credentials create ann --out ""', {}, '--out is empty'],
  ['server', { SKEP_DATA_DIR: '' }, 'SKEP_DATA_DIR is empty'],
  ['server --data-dir=~/skep', {}, '--data-dir: no shell has filled in the start of ~/skep'],
  ['server', { SKEP_PLUGIN_DIR: 'a,$HOME/plugins' }, 'SKEP_PLUGIN_DIR: no shell has filled in'],
  ['server', { SKEP_INSECURE: 'flase' }, 'SKEP_INSECURE takes true or false, not "flase"'],
  ['cell --address 127.0.0.1:80', {}, 'with no port'],
  ['cell --address 127.0.0.1/8', {}, 'prefix length'],
  ['cell --memory-mb 8GB', {}, 'a number of MiB'],
  ['events --since 2027-02-30', {}, '--since takes a duration'],
  ['events --since 1h --until 2h', {}, '--since is later than --until'],
  ['exec shop/web ls -la', {}, 'put -- before a command'],
  ['secret set shop/key value', {}, 'give the value on stdin'],
])('refuses skep %s with %j', async ([line, env, want]) => {
  const box = sandbox();
  const { code, stderr } = await box.skep(wordsOf(line), { env });
  expect([code, stderr, readdirSync(box.folder)]).toEqual([2, expect.stringContaining(want), []]);
});

// Each ends soon after, for want of a server or of a join token.
test.for([
  [`cells --server ${NOWHERE}/skep`, {}, '--server has a path or a user'],
  [`cells --server https://127.0.0.1:1 --server ${NOWHERE}`, {}, 'only the last counts; for several, write one list'],
  [`token create --ttl 6M --server ${NOWHERE}`, {}, '6M is minutes'],
  [`exec --server ${NOWHERE} shop/db psql --user ann`, {}, 'skep takes the flags after psql for its own'],
  ['cell --containers 0', {}, '--containers is 0, which means none'],
  ['cell --address 0.0.0.0', {}, 'only one on this machine'],
  ['cell --docker-config /no/config.json', {}, 'names nothing'],
  ['cell', { SKEP_TAGS: 'a' }, 'did you mean SKEP_TAG?'],
  ['server --lost-after 500ms --cert-file x', {}, 'healthy cells'],
  ['server --cert-file x', { SKEP_DATABASE_URL: 'postgres://x' }, 'did you mean SKEP_DATABASE?'],
  [`exec --server ${NOWHERE}/ shop/db -T -- psql --user ann`, {}, undefined],
  [`token create --ttl 1y --server ${NOWHERE}`, {}, undefined],
  ['cell --tag a --tag b', { SKEP_LISTEN: '127.0.0.1:1', SKEP_LOG_LEVEL: 'WARNING' }, undefined],
])('warns of skep %s with %j: %s', async ([line, env, want]) => {
  const { stderr } = await sandbox().skep(wordsOf(line), { env });
  expect(stderr.match(/^skep: warning: .*/gm)).toEqual(want ? [expect.stringContaining(want)] : null);
  expect(stderr).toMatch(/127.0.0.1:1|has not joined|go together/);
});

test('variables mean the same with carriage returns and spaces, and an empty one is unset', async () => {
  const box = sandbox();
  const env = {
    SKEP_ZONE: 'east\r',
    SKEP_TAG: 'a, b\r',
    SKEP_LABEL: 'disk = ssd, rack=2',
    SKEP_ADDRESS: '',
    SKEP_MEMORY_MB: '\r',
    SKEP_INSECURE: 'false\r',
  };
  const dev = await box.daemon(box.devArguments(), { env });
  const [cell] = JSON.parse((await box.skep(['cells', '--json'])).stdout);
  expect(cell).toMatchObject({
    zone: 'east',
    tags: ['a', 'b'],
    labels: { disk: 'ssd', rack: '2' },
    address: '127.0.0.1',
  });
  expect((await fetch(`${dev.url}/api/v1/cells`)).status).toBe(401);
});

test.for([
  ['password\r\n', false],
  ['first\nsecond\n', false],
  ['password \n', true],
  ['password\n\n', true],
])('the secret %j gets a warning: %s', async ([input, want]) => {
  const { stderr } = await sandbox().skep(['secret', 'set', 'shop/key', '--server', NOWHERE], { input });
  expect(stderr.includes('spaces or empty lines around it')).toBe(want);
});
