// skep init on the projects that people bring, and what plan says of their files.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readWithSources } from '../../src/cli/apps/read-with-sources.js';
import { sandbox } from '../support/cluster.js';
import { needPeer, findOnPath } from '../support/peers.js';
import { SERVER, urlsIn, writeFiles } from './support.js';

async function initialised(files, box = sandbox()) {
  const cwd = join(box.folder, 'shop');
  writeFiles({ folder: cwd }, files);
  const result = await box.skep(['init'], { cwd });
  const file = join(cwd, 'skep.yaml');
  expect(existsSync(join(cwd, 'server.mjs'))).toBe(false);
  return { ...result, cwd, ...(existsSync(file) && readWithSources(file, readFileSync(file), {})) };
}

test('every line of a Procfile runs, the release first, with the programs of the project’s packages', async () => {
  const box = sandbox();
  await box.dev();
  const { cwd, warnings } = await initialised(
    {
      Procfile:
        "\ufeff# Processes\r\nweb: node server.js\r\n\r\nWorker:greet 'a: #1 ${{ b }}' && sleep 600\r\nrelease: greet released\r\n",
      'server.js': SERVER,
      'package.json': JSON.stringify({ dependencies: { greet: 'file:greet' } }),
      '.npmrc': 'offline=true\naudit=false\nupdate-notifier=false\ncache=.npm',
      'greet/package.json': JSON.stringify({ name: 'greet', version: '1.0.0', bin: 'greet' }),
      'greet/greet': '#!/bin/sh\necho "said $1"',
      'node_modules/stale/index.js': 'stale',
      '.env.production': 'KEY=secret',
    },
    box,
  );
  expect(warnings).toEqual([]);
  const applied = await box.skep(['apply'], { cwd });
  expect(applied.code, applied.stderr).toBe(0);
  expect((await fetch(urlsIn(applied)[0])).status).toBe(200);
  await expect
    .poll(async () => (await box.skep(['logs', 'shop'])).stdout)
    .toMatch(/said released.*said a: #1 \$\{\{ b \}\}/s);
}, 180_000);

test('static pages deploy as they are, and their scripts are not taken for a server', async (context) => {
  needPeer(context, findOnPath('python3') !== undefined, 'install python3');
  const box = sandbox();
  await box.dev();
  const { cwd } = await initialised({ 'index.html': 'Welcome', 'app.js': 'document.title', '.env.local': 'A=b' }, box);
  const [url] = urlsIn(await box.skep(['apply'], { cwd }));
  expect([await (await fetch(url)).text(), (await fetch(`${url}/.env.local`)).status]).toEqual(['Welcome', 404]);
});

const packageWith = (scripts) => JSON.stringify({ scripts, devDependencies: { tool: '1' } });

test.each([
  [
    { 'package.json': packageWith({ start: 'a', build: 'b' }), 'package-lock.json': '{}' },
    /^npm ci && npm run build$/,
    /^npm start$/,
  ],
  [
    { 'package.json': packageWith({ build: 'vite build' }), 'yarn.lock': '', 'index.html': 'a' },
    /^yarn install/,
    /http.server.* dist$/,
  ],
  [
    { 'requirements.txt': 'Flask\n# gunicorn', 'app.py': 'site = Flask(__name__)' },
    /venv.* -r requirements.txt$/,
    /activate; python3 -m flask --app app:site run/,
  ],
  [
    { 'pyproject.toml': '[project]\n[build-system]', 'app/main.py': 'app = FastAPI()' },
    /pip install \.$/,
    /uvicorn app.main:app /,
  ],
  [{ 'pyproject.toml': '[project]', 'main.py': '' }, /tomllib.*pip install -r/, /python3 main.py$/],
  [{ 'go.mod': '', 'cmd/api/main.go': 'package main' }, /^go build -o bin.web .\/cmd\/api$/, /^bin.web$/],
  [{ Gemfile: '', Procfile: 'web: bundle exec puma' }, /bundle install$/, /^bundle exec puma$/],
  [
    { 'requirements.txt': 'gunicorn==23', 'manage.py': '', 'shop/wsgi.py': '', Procfile: 'release: true' },
    /venv/,
    /gunicorn shop.wsgi /,
  ],
])('a project of %j', async (files, build, command) => {
  const [{ spec }] = (await initialised(files)).manifest.services;
  expect([spec.buildOnce.run.at(-1), spec.command.at(-1)]).toEqual([
    expect.stringMatching(build),
    expect.stringMatching(command),
  ]);
});

test.each([
  [{ 'compose.yaml': 'services:\n  web: { image: a, privileged: true }' }, /nothing was written\ncompose.yaml:2: /],
  [{ 'package.json': '{}' }, /cannot tell what starts this Node project/],
  [{ Procfile: 'web: a \\\n  --flag\nweb: b' }, /Procfile:2: .*NAME: COMMAND.*\nProcfile:3: an earlier line/],
])('nothing is written for %j', async (files, message) => {
  const { code, stderr, cwd } = await initialised(files);
  expect([code, stderr, existsSync(join(cwd, '.skepignore'))]).toEqual([1, expect.stringMatching(message), false]);
});

test('a Dockerfile is built, and its last stage gives the port, the volumes and the check', async () => {
  const Dockerfile = [
    ...['FROM a AS tools', 'EXPOSE 1', 'FROM b AS base', 'ENV PORT=3000', 'VOLUME ["/var/lib/shop"]'],
    ...['FROM base', 'RUN <<EOF', 'EXPOSE 2', 'EOF', 'expose 53/udp \\', '  ${PORT}', 'HEALTHCHECK CMD true'],
  ].join('\r\n');
  const { manifest } = await initialised({ Dockerfile, 'package.json': '{}', Procfile: 'release: migrate' });
  const buildOnce = { dockerfile: 'Dockerfile' };
  expect(manifest).toMatchObject({
    services: [{ after: ['release'], spec: { buildOnce, command: undefined, port: 3000, health: { image: true } } }],
    jobs: [{ spec: { buildOnce, command: ['/bin/sh', '-c', 'migrate'] } }],
  });
  expect(manifest.services[0].spec.volumes).toEqual([['var-lib-shop', '/var/lib/shop']]);
});

test('a Compose project is written out without a cluster, and the passwords that it copies are named', async () => {
  const { manifest, stdout, stderr } = await initialised({
    'compose.yaml': 'services: { db: { image: db, environment: [DB_PASSWORD], volumes: [./conf:/conf] } }',
    '.env': 'DB_PASSWORD=a',
    'conf/a': 'a',
  });
  expect(manifest.services).toMatchObject([{ spec: { env: [['DB_PASSWORD', 'a']], mounts: [{ source: './conf' }] } }]);
  expect(stdout + stderr).toMatch(/holds the values of DB_PASSWORD.*no cluster could be asked/s);
});

test('each source goes on leaving out the data that apply left out, and what is newly left out is named', async () => {
  const { cwd, stdout } = await initialised({
    'compose.yaml': 'services: { db: { build: db, volumes: [./db/rows:/var/lib/mysql] }, b: { build: . } }',
    ...{
      Dockerfile: 'FROM a',
      'db/Dockerfile': 'FROM a',
      'db/rows/a': 'a',
      'db/.env.local': 'A=b',
      '.skepignore': 'a',
    },
  });
  expect(readFileSync(join(cwd, 'db/.skepignore'), 'utf8')).toMatch(/^\/rows$/m);
  expect(stdout).toMatch(/lines to .skepignore.*: \/compose.yaml \/db\/rows\ndb\/.skepignore leaves out .env.local\./);
});

test('secrets and node_modules in a source are named, unless .skepignore decides either way', () => {
  const box = sandbox();
  const key = ['-----BEGIN OPENSSH', 'PRIVATE KEY-----'].join(' ');
  writeFiles(box, {
    ...{ '.env.production': 'A=b', '.env.example': 'A=', 'ca.pem': '-----BEGIN CERTIFICATE-----', 'ssh/id_rsa': key },
    ...{ 'node_modules/a/test.pem': key, 'node_modules/a/node_modules/b/index.js': 'b' },
  });
  const warnings = () =>
    readWithSources(join(box.folder, 'skep.yaml'), 'app: shop\njobs: { a: { source: ., command: a } }', {}).warnings;
  expect(warnings()).toEqual([
    expect.stringContaining('the source . uploads ".env.production", "ssh/id_rsa", which may hold secrets'),
    expect.stringContaining('uploads "node_modules/", installed'),
  ]);
  writeFiles(box, { '.skepignore': '!.env.production\nssh/\n!node_modules/' });
  expect(warnings()).toEqual([]);
});

test('so are the files that a manifest takes variables and secrets from', () => {
  const box = sandbox();
  writeFiles(box, { '.envs/.django': 'A=b', 'password.txt': 'a' });
  const manifest =
    'app: shop\nsecrets: { a: { file: password.txt } }\njobs: { a: { source: ., command: a, env_file: .envs/.django } }';
  expect(readWithSources(join(box.folder, 'skep.yaml'), manifest, {}).warnings).toContainEqual(
    expect.stringContaining('uploads ".envs/.django", "password.txt", which may hold secrets'),
  );
});

test('a Dockerfile that is not there is a fault of the manifest, found before any upload', () => {
  const box = sandbox();
  writeFiles(box, { dockerfile: 'FROM a' });
  const manifest = 'app: shop\njobs: { a: { source: ., build: { dockerfile: Dockerfile } } }';
  expect(() => readWithSources(join(box.folder, 'skep.yaml'), manifest, {})).toThrow(/:2: .*no file .*\/Dockerfile,/);
});

test('--env reads a Compose project, whose environments are all kept, and is refused elsewhere', async () => {
  const box = sandbox();
  const init = () => box.skep(['init', '--env', 'staging'], { env: { SKEP_SERVER: 'http://127.0.0.1:1' } });
  expect(await init()).toMatchObject({ code: 2, stderr: expect.stringContaining('--env is for a Compose project') });
  writeFiles(box, {
    'compose.yaml': `name: shop
x-skep: { environments: { staging: { app: shop-staging }, production: } }
services: { web: { image: web } }`,
  });
  expect((await init()).stdout).toContain('deploy it with: skep apply --env staging');
  const file = join(box.folder, 'skep.yaml');
  const read = (environment) => readWithSources(file, readFileSync(file), { environment }).manifest.app;
  expect(['staging', 'production'].map(read)).toEqual(['shop-staging', 'shop']);
});
