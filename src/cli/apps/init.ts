import { existsSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { causeOf } from '../../platform/errors.js';
import { readTextFile } from '../../platform/files.js';
import { print } from '../output/style.js';
import { manifestIn } from './load-manifest.js';

const STARTER_FILE = 'server.mjs';
const STARTER = `import { createServer } from 'node:http';

// skep says where to listen.
const { PORT = 8080, CF_INSTANCE_INTERNAL_IP: host = '127.0.0.1' } = process.env;

createServer((request, response) => response.end('Hello from skep\\n')).listen(PORT, host, () => {
  console.log(\`Listening on http://\${host}:\${PORT}\`);
});
`;

const ENTRY_POINTS = [
  ...['server', 'index', 'app'].flatMap((name) => [`${name}.js`, `${name}.mjs`]).map((file) => [file, `node ${file}`]),
  ...['server.py', 'app.py', 'main.py'].map((file) => [file, `python3 ${file}`]),
  ['go.mod', 'go run .'],
];

function hasStartScript(): boolean {
  try {
    return /"start"\s*:/.test(readTextFile('package.json'));
  } catch {
    return false;
  }
}

function guessCommand(): string | undefined {
  const procfile = existsSync('Procfile') ? /^web:(.+)$/m.exec(readTextFile('Procfile'))?.[1]?.trim() : undefined;
  return procfile ?? (hasStartScript() ? 'npm start' : ENTRY_POINTS.find(([file]) => existsSync(file!))?.[1]);
}

function appName(): string {
  const words = basename(process.cwd())
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  return words?.join('-').slice(0, 63) ?? 'app';
}

function manifestFor(command: string): string {
  return `app: ${appName()}

services:
  web:
    source: . # uploaded without .git, .env and what .skepignore names
    command: ${/^\w[\w ./-]*$/.test(command) ? command : JSON.stringify(command)}
    port: 8080 # the process must listen on $PORT
    instances: 1
    # routes: [localhost]
    # build: npm ci
    # memory: 256MB
    # health: { http: /healthz }
    # env:
    #   GREETING: hello

# jobs:
#   migrate: { source: ., command: node migrate.js }
`;
}

function create(file: string, content: string): void {
  try {
    writeFileSync(file, content, { flag: 'wx' });
  } catch (cause) {
    throw new Error(`cannot write ${file}: ${causeOf(cause)}`, { cause });
  }
}

/** Writes a manifest for the current folder, and a tiny web app too if the folder has none that is recognised. */
export function init(): void {
  const existing = manifestIn('.');
  if (existing) throw new Error(`${existing} already exists. Deploy it with skep apply.`);
  const guessed = guessCommand();
  if (!guessed) create(STARTER_FILE, STARTER);
  const command = guessed ?? `node ${STARTER_FILE}`;
  create('skep.yaml', manifestFor(command));
  print(`Wrote skep.yaml${guessed ? '' : ` and ${STARTER_FILE}`}: the app ${appName()} runs "${command}".`);
  const cluster = process.platform === 'linux' ? 'skep dev running in another terminal' : 'a cluster from skep setup';
  print(`With ${cluster}, deploy it with: skep apply`);
}
