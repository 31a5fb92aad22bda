// A project means to skep what it means to Docker Compose.
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { localDisk } from '../../src/cli/apps/load-compose.js';
import { writeFiles } from '../apps/support.js';
import { needPeer } from '../support/peers.js';
import { COMPOSE, readByBoth } from './peer.js';
import { translated } from './support.js';

function project(context, files) {
  needPeer(context, existsSync(COMPOSE), 'run .ci/peers/compose.sh');
  const outer = mkdtempSync(join(tmpdir(), 'skep-test-'));
  onTestFinished(() => rmSync(outer, { recursive: true }));
  const folder = join(outer, 'My Shop.v2');
  writeFiles({ folder }, files);
  return folder;
}

const BASE = `services:
  web:
    image: web:1
    command: [serve, --all]
    environment: { A: base, B: base, C: base, D: base }
    ports: ['8000:80', '8001:81']
    volumes: ['./site:/site:ro', 'data:/data']
    depends_on: { db: { condition: service_healthy } }
    healthcheck: { test: [CMD, ping], interval: 5s }
    tmpfs: /run
  db: { image: db, user: '70', expose: [5432] }
volumes: { data: {} }
`;
const FILES = { 'site/index.html': 'a', 'other/index.html': 'b' };

const CASES = {
  interpolation: [
    {
      '.env': 'TAG=7\nEMPTY=\nBOTH=file\nNESTED=${TAG}.${BOTH}\nPORT=8080\nCOPIES=2',
      'compose.yaml': String.raw`services:
  web:
    image: web:@{TAG}
    deploy: { replicas: '@{COPIES}' }
    ports: ['@{PORT:-1}:80']
    environment:
      - PLAIN=$TAG-$UNSET-$$TAG-$ $1 100$
      - DEFAULTS=@{EMPTY:-a}/@{EMPTY-b}/@{UNSET-c}/@{UNSET:-@{ALSO:-$TAG}}/@{UNSET:-{"a":1}}/@{UNSET:-a}b}
      - OTHERS=@{TAG:+a}/@{EMPTY:+b}/@{EMPTY+c}/@{UNSET+d}/@{TAG:?gone}
      - NAMES=@{BOTH}/@{NESTED}/@{COMPOSE_PROJECT_NAME}
      - REFERENCE=$@{{ secrets.a }}
      - TAG
      - UNSET
      - EQUALS=a=b`.replaceAll('@{', '${'),
    },
    { shell: { BOTH: 'shell' } },
  ],
  'files of variables': [
    {
      '.env': '\ufeffOUTER=1\r\n',
      'a.env': String.raw`# A comment
export A = spaced  # and another
B: colon
HASH=pa#ss
DOLLAR=pa$word$$x
SINGLE='$OUTER \n it\'s'
DOUBLE="$OUTER \$OUTER \"q\" \\ \t\n\0101 \q" # comment
LINES="one
two"
RAW=a\nb
OUTER
OWN=$FROM_SERVICE/$A
TAKEN_BACK=1
dotted.name-x=1
`,
      'b.env': 'A=later\r\nC=$B\r\n',
      'raw.env': 'QUOTED="$A" # all\n',
      'plain.env': 'A=b\nC="d e"\n',
      'compose.yaml': `services:
  web:
    image: web
    env_file: [a.env, b.env, { path: none.env, required: false }, { path: raw.env, format: raw }]
    environment: { FROM_SERVICE: s, HASH: own, TAKEN_BACK: }
  plain: { image: web, env_file: plain.env }`,
    },
  ],
  'numbers, booleans and dates': [
    {
      'compose.yaml': `version: '3.8'
services:
  web:
    image: web
    user: '1000'
    cpus: 0.50
    mem_limit: 268435456
    shm_size: 1gb
    stop_grace_period: 1m30s
    ports: [3000, 22:22, '9000-9002:90-92', '8000-8005:81', '127.0.0.1::5', '[::1]:6:6', { target: 7, published: 77 }]
    environment: { ${['1.10', '0x10', 'True', 'false', '010', '1e3', 'yes', 'off', '2001-01-01', '1_000', '089', '+5', '22:22', '1e21', '0.00001', '100000000.0', '1234567.5', '123456.5', '1.2.3', '12345678901234567890123', '-0', '"010"', '!!str 1.0', '""', '.5'].map((value, at) => `V${at}: ${value}`).join(', ')} }`,
    },
  ],
  'commands as lines': [
    {
      'compose.yaml': String.raw`services:
  a:
    image: web
    command: echo a\ b "c\"d\n" 'e\f' "" $$X $$(date +%s) x#y a"b c"'d' && dropped
  b: { image: web, entrypoint: /bin/sh -c, command: ['a; b'] }
  c: { image: web, entrypoint: '', command: 'a 2>&1' }
  d:
    image: web
    command: >
      sh -c "one &&
             two"
  e: { image: web, entrypoint: [only] }`,
    },
  ],
  'an override file': [
    {
      ...FILES,
      'docker-compose.yml': BASE,
      'docker-compose.override.yml': `services:
  web:
    command: other
    environment: [B=over, C, E=new]
    ports: ['8000:80', '8002:82']
    volumes: [{ type: bind, source: ./other, target: /site, read_only: true }]
    depends_on: [extra]
    healthcheck: { retries: 9 }
    tmpfs: [/tmp]
  extra: { image: extra }`,
    },
  ],
  'an override file, for a network that has the name of a key': [
    {
      'compose.yaml': `services:
  web: { image: web, networks: { test: { aliases: [first] } } }
  db: { image: db, networks: { test: { aliases: [store] } } }
networks: { test: { internal: true } }`,
      'compose.override.yaml': `services:
  web: { networks: { test: { aliases: [second] } } }
  db: { networks: [test] }
networks: { test: { labels: { a: b } } }`,
    },
  ],
  'several files, with !reset and !override': [
    {
      ...FILES,
      'compose.yaml': BASE,
      'compose.override.yaml': 'services: { unread: { image: a } }',
      'more/prod.yaml': `name: store
services:
  web:
    ports: !override ['9000:80']
    command: !reset null
    environment: { A: !reset null }
    volumes: ['./other:/more:ro']
    depends_on: !reset []
  db: !reset
`,
    },
    { files: ['compose.yaml', 'more/prod.yaml'] },
  ],
  'anchors, extends and include': [
    {
      'common/base.yaml': `services:
  root: { build: ., environment: [A=root, B=root], env_file: base.env }
  app: { extends: root, volumes: ['./conf:/conf:ro'], build: { args: [V=1.0, TAG] } }`,
      'common/Dockerfile': 'FROM scratch',
      'common/base.env': 'C=base',
      'common/conf/a': 'a',
      'db/compose.yaml': 'services: { db: { image: "db:${TAG}-${OWN}", volumes: ["./init:/init:ro"] } }',
      'db/.env': 'TAG=inner\nOWN=own',
      'db/init/a.sql': 'a',
      '.env': 'TAG=2',
      'compose.yaml': `include: [db/compose.yaml]
x-env: &env { X: '\${TAG}', Y: anchor }
x-usual: &usual
  restart: always
  stop_signal: SIGINT
services:
  web:
    <<: *usual
    extends: { file: common/base.yaml, service: app }
    environment: { <<: [*env], Y: own, B: web }
  worker: { extends: web, command: work, depends_on: [db] }`,
    },
  ],
  'profiles and file names from .env': [
    {
      '.env': 'COMPOSE_FILE=one.yaml:two.yaml\nCOMPOSE_PROFILES=debug,x\nCOMPOSE_PROJECT_NAME=named',
      'one.yaml':
        'services: { web: { image: a, depends_on: { admin: { condition: service_started, required: false } } } }',
      'two.yaml': 'services: { debug: { image: b, profiles: [debug] }, admin: { image: c, profiles: [admin] } }',
    },
  ],
  'a profile by flag, in a file from Windows': [
    {
      'compose.yml':
        '\ufeffservices:\r\n  web: { image: a }\r\n  admin:\r\n    image: c\r\n    profiles: [admin]\r\n    command: |\r\n      a\r\n      b\r\n',
    },
    { profiles: ['admin'] },
  ],
  'secrets and configs': [
    {
      'key.txt': 'key\n',
      'compose.yaml': `services:
  web:
    image: web
    secrets: [key, { source: token, target: t, mode: 0440 }, { source: key, target: /etc/key, mode: '0400' }]
    configs: [motd, { source: file, target: /etc/file }]
secrets: { key: { file: ./key.txt }, token: { environment: TOKEN } }
configs: { motd: { content: 'hello $TOKEN $$HOME' }, file: { file: key.txt } }`,
    },
    { shell: { TOKEN: 't0' } },
  ],
};

test.for(Object.entries(CASES))('%s', async ([, [files, options]], context) => {
  const { ours, theirs, config } = await readByBoth(project(context, files), options);
  expect([ours.faults, theirs.faults]).toEqual([[], []]);
  expect(ours.read).toEqual(theirs.read);
  expect(ours.app).toBe(config.name);
  expect(ours.read.services.map(({ name }) => name)).toEqual(Object.keys(config.services));
  const plain = (text) => text.replaceAll('$$', '$');
  for (const { name, spec } of ours.read.services) {
    const { environment = {}, entrypoint, command } = config.services[name];
    const env = Object.entries(environment).flatMap(([key, value]) => (value === null ? [] : [[key, plain(value)]]));
    expect(Object.fromEntries(spec.env)).toEqual(Object.fromEntries(env));
    expect(spec.command ?? spec.args ?? []).toEqual([...(entrypoint ?? []), ...(command ?? [])].map(plain));
  }
});

test.for([
  ['image: "${TAG:?set a tag}"', /compose.yaml:2: needs TAG.*: set a tag/],
  ['image: "${TAG"', /compose.yaml:2: a "\$\{" must go on/],
  ['image: a, imagee: b', /no such key; did you mean "image"/],
  ['image: a, depends_on: [db]', /there is no service "db"/],
  ['image: a, volumes: ["data:/data"]', /"volumes" has no "data"/],
  ['image: a, env_file: none.env', /cannot read .*none.env/],
  ['image: a, extends: web', /in a circle/],
  ['image: a, ports: ["80:http"]', /must have the form/],
  ['image: a, command: "a \'b"', /never closed/],
])('both refuse %s', async ([fields, cause], context) => {
  const folder = project(context, { 'compose.yaml': `services:\n  web: { ${fields} }` });
  await expect(readByBoth(folder)).rejects.toThrow('Command failed');
  expect(translated(localDisk, { folder }).faults).toEqual([expect.stringMatching(cause)]);
});
