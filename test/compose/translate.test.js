// What each Compose key becomes in a manifest.
import { describe, expect, test } from 'vitest';
import { manifestText } from '../../src/compose/translate.js';
import { diskOf, translated } from './support.js';

const FILES = {
  Dockerfile: 'FROM scratch\nVOLUME /app',
  'api/Dockerfile': 'FROM scratch\nVOLUME ["/uploads"]',
  'php/Dockerfile': 'FROM scratch\nCOPY .env /app/',
  'php/.env': 'A=b',
  'site/index.html': 'a',
  'nginx.conf': 'a',
  'password.txt': 'secret\n',
  'store.p12': '\0',
  'empty/': '',
  'kept/.gitkeep': '',
  'app.sqlite': 'a',
};

/** Each service stands on a line of its own, from line 2 on. */
function project(services, { rest = '', shell = {}, known } = {}) {
  const lines = Object.entries(services).map(([name, fields]) => `  ${name}: { ${fields} }`);
  const text = [
    'services:',
    ...lines,
    'volumes: { data: , bound: { driver_opts: { type: none, o: bind, device: /srv/a } } }',
    rest,
  ].join('\n');
  return translated(diskOf({ ...FILES, 'compose.yaml': text }), { shell }, known && new Map(Object.entries(known)));
}

function web(fields, options) {
  const result = project({ web: /image:|build:/.test(fields) ? fields : `image: web, ${fields}` }, options);
  expect(result.faults).toEqual([]);
  return { ...result, ...result.manifest.services.web, spec: result.read.services[0].spec };
}

test.each([
  ['command: a "b c"', { args: ['a', 'b c'] }],
  ['entrypoint: [a], command: [b]', { command: ['a', 'b'] }],
  ['user: "1:2", working_dir: /srv, shm_size: 128m', { user: '1:2', workdir: '/srv', shm_size: '128MB' }],
  ['stop_signal: SIGINT, stop_grace_period: 1m30s', { stop: { signal: 'SIGINT', timeout: '90s' } }],
  [
    'deploy: { replicas: 3, resources: { limits: { memory: 1.5G, cpus: "0.5" } } }',
    { instances: 3, memory: '1536MB', cpus: 0.5 },
  ],
  [
    'tmpfs: [/run, "/tmp:rw,size=64m"], volumes: [{ type: tmpfs, target: /c }]',
    { tmpfs: ['/run', { path: '/tmp', size: '64MB' }, '/c'] },
  ],
  ['container_name: shop_web, networks: { a: { aliases: [www.test] } }', { aliases: ['shop_web', 'www.test'] }],
  ['network_mode: none', { egress: [] }],
  ['build: api, network_mode: none', { egress: [], build: { egress: [{ to: '0.0.0.0/0' }] } }],
  ['build: { context: site, dockerfile: ../Dockerfile }', { source: './site', build: { dockerfile: '../Dockerfile' } }],
  ['build: php', { warnings: [expect.stringContaining('copies .env')] }],
  ['volumes: ["./php:/app"]', { warnings: [expect.stringContaining('the copy lacks ./php/.env')] }],
  ['volumes: ["./php:/app"], env_file: php/.env', { warnings: [] }],
  ['volumes: ["bound:/a"]', { volumes: { bound: '/a' }, warnings: [expect.stringContaining('what is in /srv/a')] }],
  [
    'extra_hosts: ["old:10.0.0.1"], dns: 10.0.0.2',
    {
      spec: {
        files: [
          ['/etc/hosts', expect.stringContaining('10.0.0.1 old')],
          ['/etc/resolv.conf', 'nameserver 10.0.0.2\n'],
        ],
      },
    },
  ],
  [
    'build: { context: api, target: run, args: [A=b, UNSET] }, image: mine',
    { source: './api', build: { dockerfile: 'Dockerfile', target: 'run', args: { A: 'b' } } },
  ],
  ['environment: { A: "$${{ secrets.a }}" }', { spec: { env: [['A', '${{ secrets.a }}']] } }],
  [
    'healthcheck: { test: "curl web", interval: 5s, timeout: 1s, start_period: 2m }',
    { hostname: 'web', health: { command: 'curl web', interval: '5s', failures: 3, start_timeout: '138s' } },
  ],
  ['healthcheck: { interval: 5s }', { health: { image: true, interval: '5s' } }],
  [
    'image: "postgres:17", healthcheck: { test: [CMD, pg_isready] }',
    { health: { command: ['pg_isready'], tcp: 5432 } },
  ],
])('%s', (fields, expected) => {
  expect(web(fields)).toMatchObject(expected);
});

describe('ports', () => {
  test('each published one is a route, and none sets $PORT', () => {
    const { routes, spec } = web('ports: ["80:3000", "2222:22", "[::]:2222:22", "7000-7001:70-71", "443:443/udp"]');
    expect(routes).toEqual([
      { host: '*', port: 3000 },
      ...[
        [2222, 22],
        [7000, 70],
        [7001, 71],
      ].map(([tcp, port]) => ({ tcp, port })),
    ]);
    expect([spec.port, spec.health.port]).toEqual([undefined, 3000]);
  });

  test.each(['127.0.0.1:5432:5432', '[::1]:5432:5432', '10.0.0.5:5432:5432', '5432'])(
    '%s is neither routed nor mapped',
    (port) => {
      const { spec, routes, choices } = web(`ports: ["${port}"]`);
      expect([routes, spec.ports, choices]).toEqual([
        undefined,
        undefined,
        [expect.stringContaining('not made public')],
      ]);
    },
  );

  test.each([
    'ports: ["9229:9229"]',
    'ports: ["5173:5173"]',
    'ports: ["1:1", "2:2"]',
    'expose: [80]',
    'ports: ["1:1"], healthcheck: { disable: true }',
    'image: postgres, command: -p 5433',
    'image: postgres, command: pg_dump',
  ])('no port is checked on a guess for %s', (fields) => {
    expect(web(fields).health).toBeUndefined();
  });

  test('the host names of x-skep take the place of 80 and 443', () => {
    const { read } = web('ports: ["25:25", "443:443", "80:8080"], x-skep: { routes: [https://shop.test] }');
    expect(read.services[0]).toMatchObject({
      routes: [
        { host: 'shop.test', https: true },
        { tcp: 25, port: 25 },
      ],
      spec: { ports: [8080, 25] },
    });
  });
});

describe('a mount', () => {
  test.each([
    ['./site:/site', { mounts: { '/site': './site' } }, /ships as a copy.*lost when it restarts/],
    ['./nginx.conf:/etc/a.conf:ro', { mounts: { '/etc/a.conf': './nginx.conf' } }, /ships as a copy at \/etc\/a.conf$/],
    ['./site:/var/lib/mysql:ro', { mounts: { '/var/lib/mysql': './site' } }, /ships as a copy/],
    ['./db/data:/x', { volumes: { 'dir-db-data': '/x' } }, /the folder is missing/],
    ['./empty:/x', { volumes: { 'dir-empty': '/x' } }, /the folder is empty/],
    ['./kept:/x', { volumes: { 'dir-kept': '/x' } }, /the folder is empty/],
    ['./site:/var/lib/mysql/', { volumes: { 'dir-site': '/var/lib/mysql' } }, /keeps its data there/],
    ['~/world:/x', { volumes: { 'dir-world': '/x' } }, /outside the project/],
    ['/x', { volumes: { 'at-x': '/x' } }, /becomes the volume at-x/],
  ])('%s', (mount, expected, choice) => {
    expect(web(`volumes: ["${mount}"]`)).toMatchObject({ ...expected, choices: [expect.stringMatching(choice)] });
  });

  test.each([
    ['its image declares the folder', { imageVolumes: ['/x/'], liveVolumes: [] }],
    ['it was one at the last deploy', { imageVolumes: [], liveVolumes: ['dir-site'] }],
  ])('is a volume if %s, and what it leaves behind is named', (_, knowledge) => {
    expect(web('volumes: ["./site:/x"]').mayHoldData).toEqual(['web']);
    expect(web('volumes: ["./site:/x"]', { known: { web: knowledge } })).toMatchObject({
      volumes: { 'dir-site': '/x' },
      warnings: [expect.stringMatching(/compose.yaml:2: .* does not get what is in .\/site/)],
    });
  });

  test("on a Dockerfile's VOLUME is a volume, unless it is the code", () => {
    expect(web('build: api, volumes: ["./site:/uploads"]').volumes).toEqual({ 'dir-site': '/uploads' });
    expect(web('build: ., volumes: [".:/app", /app/node_modules]').mounts).toEqual({
      '/app': { source: '.', keep: ['node_modules'] },
    });
  });

  test('that only shields what a build made is no volume, which would hide the next build', () => {
    expect(web('volumes: ["./site:/app/src", /app/node_modules]').volumes).toBeUndefined();
  });

  test('is whatever x-skep says for its path', () => {
    const { volumes, mounts } = web('volumes: ["./site:/x", "data:/y"], x-skep: { volumes: { files: /x } }');
    expect([volumes, mounts]).toEqual([{ files: '/x', data: '/y' }, undefined]);
  });
});

test('a service that others wait to see completed is a job, and shares the build that it names', () => {
  const { manifest, faults } = project({
    Web_1:
      'build: api, image: shop, depends_on: { migrate: { condition: service_completed_successfully } }, links: ["db:sql"]',
    migrate: 'image: "shop:latest", restart: "on-failure:2", depends_on: { db: { condition: service_healthy } }',
    db: 'image: db',
    report: 'image: db, x-skep: { schedule: "@daily" }',
    'api.v1': 'image: db',
    tools: 'image: db, profiles: [tools]',
  });
  expect(faults).toEqual([]);
  expect(manifest).toMatchObject({
    app: 'shop',
    services: {
      web_1: { after: ['db', 'migrate'] },
      db: { aliases: ['sql'], health: { image: true } },
      'api-v1': { aliases: ['api.v1'] },
    },
    jobs: { migrate: { source: './api', retries: 2, after: ['db'], on_deploy: true }, report: { schedule: '@daily' } },
  });
  expect([Object.keys(manifest.services), manifest.jobs.report.on_deploy]).toEqual([
    ['web_1', 'db', 'api-v1'],
    undefined,
  ]);
});

test('secrets are kept as secrets, and stay out of the manifest', () => {
  const rest =
    'secrets: { a: { file: password.txt }, b: { environment: B }, c: { external: true }, d: { file: store.p12 } }';
  const { manifest, secrets, files, mounts, warnings } = web('secrets: [a, b, c, d]', { rest, shell: { B: 'hidden' } });
  expect(manifest.secrets).toEqual({ a: { file: './password.txt' } });
  expect([secrets.get('b').value, JSON.stringify(manifest).includes('hidden')]).toEqual(['hidden', false]);
  expect(files).toEqual(
    Object.fromEntries([...'abc'].map((name) => [`/run/secrets/${name}`, `\${{ secrets.${name} }}`])),
  );
  expect([mounts, warnings]).toEqual([
    { '/run/secrets/d': './store.p12' },
    [expect.stringContaining('not kept as a secret')],
  ]);
});

describe('secret_variables', () => {
  const options = { rest: 'x-skep: { secret_variables: [KEY] }', shell: { KEY: 'of a laptop', USER: 'ann' } };
  const reference = '${{ secrets.KEY }}';

  test.each([
    ['environment: { URL: "db://${USER}:${KEY:-dev}@db" }', { env: { URL: `db://ann:${reference}@db` } }],
    ['environment: [KEY]', { env: { KEY: reference } }],
    ['environment: { A: "${KEY:?is needed}", B: "‹USER›" }', { env: { A: reference, B: '‹USER›' } }],
    ['command: serve --key $KEY', { args: ['serve', '--key', reference] }],
    ['x-skep: { env: { A: $KEY } }', { env: { A: reference } }],
  ])('%s has the secret, whatever the shell says', (fields, expected) => {
    const result = web(fields, options);
    expect([result, JSON.stringify(result.manifest).includes('laptop')]).toMatchObject([expected, false]);
  });

  test("a Compose secret that takes such a variable is the app's own, which an apply does not set", () => {
    const rest = `${options.rest}\nsecrets: { key: { environment: KEY } }`;
    const { files, secrets } = web('secrets: [key]', { ...options, rest });
    expect([files, secrets.size]).toEqual([{ '/run/secrets/key': reference }, 0]);
  });

  test.each([
    ['image: "web:${KEY}"', options.rest, /^compose.yaml:2: .*secret/],
    ['image: web, environment: { A: "$$${KEY}" }', options.rest, /right before KEY/],
    ['image: web', 'x-skep: { secret_variables: [a b] }', /^compose.yaml:4: must be the name of a variable/],
    ['image: web, environment: { A: "${KEYS:-dev}" }', options.rest, /^compose.yaml:4: .*uses no variable KEY\b/],
    ['image: web, environment: { KEY: "${OTHER:-dev}" }', options.rest, /uses no variable KEY\b/],
    ['image: web', 'x-skep: { secret_vars: [KEY] }', /^compose.yaml:4: .*did you mean "secret_variables"/],
    ['image: web', 'x-skep: { secret-variables: [KEY] }', /did you mean "secret_variables"/],
  ])('%s is refused with %s', (fields, rest, cause) => {
    expect(project({ web: fields }, { ...options, rest }).faults).toEqual([expect.stringMatching(cause)]);
  });

  test('an unused one is only a warning where a service that is left out may use it', () => {
    const services = { web: 'image: web', debug: 'image: web, profiles: [debug], environment: [KEY]' };
    const { faults, warnings } = project(services, options);
    expect([faults, warnings]).toEqual([[], expect.arrayContaining([expect.stringMatching(/uses no variable KEY/)])]);
  });
});

test('x-skep takes the keys of a manifest as a manifest has them', () => {
  const { spec, app } = web(
    'environment: [A=1], x-skep: { env: { B: 1.10, C: "${{ secrets.c }}", D: "$${{ secrets.c }}" } }',
    { rest: 'x-skep: { app: store }' },
  );
  expect([app, ...spec.env.map(([, value]) => value)]).toEqual([
    'store',
    '1',
    '1.10',
    '\0${{ secrets.c }}',
    '\0${{ secrets.c }}',
  ]);
});

test('what is harmless is listed once', () => {
  const fields =
    'image: a, tty: true, logging: { driver: local }, cap_add: [IPC_LOCK], privileged: false, volumes: ["/etc/localtime:/etc/localtime:ro"]';
  const { skipped, faults } = project({ a: fields, b: fields }, { rest: 'version: "3"' });
  expect([faults, skipped]).toEqual([
    [],
    ['version', 'tty', 'logging', 'cap_add', 'privileged', expect.stringContaining('/etc/localtime')],
  ]);
});

test.each([
  ['volumes: ["/var/run/docker.sock:/var/run/docker.sock:ro"]', /no Docker.*Remove this service/],
  ['network_mode: host', /machine's own network.*"ports"/],
  ['network_mode: "service:db"', /another's network/],
  ['devices: [/dev/dri]', /devices/],
  ['privileged: true', /never privileged/],
  ['cap_add: [NET_ADMIN]', /NET_ADMIN/],
  ['pid: host', /namespaces/],
  ['platform: wasi/wasm', /only Linux/],
  ['networks: { a: { ipv4_address: 10.0.0.2 } }', /call the service as web/],
  ['ports: ["443:443"]', /443 is the router's.*x-skep/],
  ['ports: ["53:53/udp"]', /no UDP/],
  ['ports: ["5432:1"]', /db publishes port 5432 already/],
  ['volumes: ["/proc:/host/proc"]', /nothing of its machine/],
  ['volumes: ["/etc/ssl:/ssl:ro"]', /path of one machine/],
  ['volumes: ["./missing.conf:/a.conf"]', /there is no file/],
  ['volumes: ["./app.sqlite:/app.sqlite"]', /would be lost/],
  ['volumes: ["data:/a"], deploy: { replicas: 2 }', /2 replicas/],
  ['volumes: ["data:/a", "data:/b"]', /twice/],
  ['volumes: ["data:/a"], x-skep: { on_deploy: true }', /keeps no volume/],
  ['container_name: db', /"db" is a name of db already/],
  ['stop_signal: SIGRTMIN+3', /must be one of SIGTERM/],
  ['x-skep: { rotes: [a.test] }', /did you mean "routes"/],
  ['x-skep: { routes: [a.test] }', /Add "expose/],
  ['build: "https://git.test/a.git"', /only from a folder/],
  ['build: site', /no file .*site\/Dockerfile/],
  ['ipc: host', /shm_size/],
  ['environment: 7', /must be a mapping/],
  ['ports: { a: b }', /must be a list/],
])('%s is refused at its line', (fields, cause) => {
  const { faults } = project({ db: 'image: db, ports: ["5432:5432"]', web: `image: web, ${fields}` });
  expect(faults).toEqual([expect.stringMatching(new RegExp(`^compose.yaml:3: .*${cause.source}`))]);
});

test.each(['data:/data', './uploads:/data'])('two services cannot share %s', (mount) => {
  const { faults } = project({ a: `image: a, volumes: ["${mount}"]`, b: `image: b, volumes: ["${mount}:ro"]` });
  expect(faults).toEqual([expect.stringMatching(/:2: b mounts .* too/), expect.stringMatching(/:3: a mounts .* too/)]);
});

test('nor can one have a folder inside the data of another', () => {
  const { faults } = project({ a: 'image: a, volumes: ["./data:/a"]', b: 'image: b, volumes: ["./data/logs:/b"]' });
  expect(faults).toEqual([
    expect.stringMatching(/:2: b mounts .\/data\/logs too/),
    expect.stringMatching(/:3: a mounts/),
  ]);
});

test.each([
  ['postgres:18', expect.stringMatching(/^pg_isready /)],
  ['docker.io/library/postgres', expect.stringMatching(/^pg_isready /)],
  ['example/postgres', undefined],
  ['mysql', undefined],
])('without a check of its own, %s is awaited with the command %s', (image, command) => {
  const { manifest, faults } = project({ db: `image: "${image}"`, web: 'image: web, depends_on: [db]' });
  const { health } = manifest.services.db;
  expect([faults, health.command, health.tcp > 0]).toEqual([[], command, true]);
});

test('a migration that nobody waits for is told how to run once', () => {
  const { choices } = project({ migrate: 'image: a', web: 'image: a', seeder: 'image: a, restart: always' });
  expect(choices).toEqual([expect.stringMatching(/^migrate: .*on_deploy/)]);
});

test('x-skep backs up the volumes that Compose names', () => {
  const { read } = web('volumes: ["data:/a"], x-skep: { backup: { schedule: 0 3 * * *, keep: { daily: 7 } } }');
  expect(read.services[0].backup).toMatchObject({ schedule: { cron: '0 3 * * *' } });
});

test('a file of variables is named, not copied, where skep reads it as Compose does', () => {
  const serviceWith = (text) =>
    translated(diskOf({ 'a.env': text, 'compose.yaml': 'services: { a: { image: a, env_file: a.env } }' }));
  expect(serviceWith('A=b').manifest.services.a).toEqual({ image: 'a', env_file: ['./a.env'] });
  const { manifest, warnings } = serviceWith('A=pa$sword');
  expect([manifest.services.a.env, warnings]).toEqual([{ A: 'pa' }, [expect.stringMatching(/^a.env:1: (?!.*sword)/)]]);
});

test('numbers and booleans under x-skep are written without quotes, and other text keeps its spelling', () => {
  const { manifest, spec } = web(
    'image: web, x-skep: { instances: 2, cpus: 0.5, health: { image: true }, env: { A: 007, B: 1.10, C: True } }',
  );
  expect(manifestText(manifest)).toMatch(/instances: 2\n\s+cpus: 0.5\n\s+health:\s+image: true\n/);
  expect(Object.fromEntries(spec.env)).toEqual({ A: '007', B: '1.10', C: 'True' });
});
