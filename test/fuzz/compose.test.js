import { expect, test } from 'vitest';
import { diskOf, translated } from '../compose/support.js';
import { damagedBytes, fuzz, reshaped } from './damage.js';

const SERVICE = {
  build: { context: '.', args: ['A=${A:-b}'], secrets: ['key'] },
  command: 'a "b c"',
  environment: { A: 1.5 },
  env_file: [{ path: '.env', required: true }],
  ports: ['127.0.0.1:1:2', { target: 80, published: '80' }],
  volumes: ['./data:/data', { type: 'volume', source: 'kept', target: '/kept' }, '/nameless'],
  depends_on: { db: { condition: 'service_healthy' } },
  healthcheck: { test: ['CMD', 'a'], interval: '1s' },
  deploy: { replicas: 1, resources: { limits: { memory: '1g' } }, restart_policy: { condition: 'any' } },
  networks: { back: { aliases: ['a'] } },
  ...{ secrets: [{ source: 'key', mode: 256 }], configs: ['motd'], tmpfs: '/run', extra_hosts: { a: '10.0.0.1' } },
  'x-skep': { routes: ['a.test'], volumes: { more: '/more' } },
};
const PROJECT = {
  services: { web: SERVICE, db: { image: 'postgres', extends: 'base' }, base: { image: 'a', links: [], profiles: [] } },
  ...{ volumes: { kept: {} }, secrets: { key: { file: '.env' } }, configs: { motd: { content: 'a' } } },
  'x-skep': { app: 'shop' },
};
const ENV = 'A=1\nB="${A} \\n"\nexport C=\'a\nb\' # c\n';

function expectAnAnswer(files) {
  const { faults, read } = translated(
    diskOf({ Dockerfile: 'FROM a', '.env': ENV, 'compose.yaml': JSON.stringify(PROJECT), ...files }),
  );
  expect(faults.length > 0).toBe(read === undefined);
}

test('a Compose project of any shape is translated, or refused with a line', () =>
  fuzz(200, reshaped(PROJECT), async (project) => expectAnAnswer({ 'compose.yaml': JSON.stringify(project) })));

test('so is one with a damaged .env', () =>
  fuzz(40, damagedBytes(ENV), async (bytes) => expectAnAnswer({ '.env': bytes })));
