import { existsSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { causeOf } from '../../platform/errors.js';
import { readTextFile } from '../../platform/files.js';
import { manifestIn } from '../apps/load-manifest.js';
import { IGNORE_FILE } from '../apps/pack-source.js';
import { print, printable } from '../output/style.js';
import { firstManifest, RELEASE } from './first-manifest.js';
import { type Language, recogniseLanguages } from './languages.js';
import { readProcfile } from './procfile.js';

const STARTER_FILE = 'server.mjs';
const STARTER = `import { createServer } from 'node:http';

// skep says where to listen.
const { PORT = 8080, CF_INSTANCE_INTERNAL_IP: host = '127.0.0.1' } = process.env;

createServer((request, response) => response.end('Hello from skep\\n')).listen(PORT, host, () => {
  console.log(\`Listening on http://\${host}:\${PORT}\`);
});
`;

const DOCKER_FILES = [
  'Dockerfile',
  'Containerfile',
  'compose.yaml',
  'compose.yml',
  'docker-compose.yaml',
  'docker-compose.yml',
];

function appName(): string {
  const words = basename(process.cwd())
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  return words?.join('-').slice(0, 63) ?? 'app';
}

function create(file: string, content: string): void {
  try {
    writeFileSync(file, content, { flag: 'wx' });
  } catch (cause) {
    throw new Error(`cannot write ${file}: ${causeOf(cause)}`, { cause });
  }
}

function ignoreFileFor(languages: readonly Language[]): string {
  const patterns = [
    '.env.*',
    '*.env',
    'id_rsa',
    'id_ecdsa',
    'id_ed25519',
    ...languages.flatMap(({ made = [] }) => made),
  ];
  return `# What skep apply does not upload, besides .git and .env. The syntax is that of .gitignore.\n${patterns.join('\n')}\n`;
}

function whyNoCommand(languages: readonly Language[], dockerFile: string | undefined): string | undefined {
  if (dockerFile) {
    return `skep does not read ${dockerFile}. Build and push the image, and write a skep.yaml such as:

app: ${appName()}
services:
  web: { image: registry.example.com/${appName()}:1, port: 8080 }`;
  }
  const names = languages.map(({ name }) => name).join(' and ');
  return (
    names &&
    `skep cannot tell what starts this ${names} project. Write "web: COMMAND" into a Procfile, and run skep init again.`
  );
}

/** Writes a manifest for the current folder, and a tiny web app too if the folder holds no project that it knows. */
export function init(): void {
  const existing = manifestIn('.');
  if (existing) throw new Error(`${existing} already exists. Deploy it with skep apply.`);
  const languages = recogniseLanguages();
  const dockerFile = DOCKER_FILES.find((file) => existsSync(file));
  const commands = readProcfile(existsSync('Procfile') ? readTextFile('Procfile') : '');
  const web = languages.find((language) => language.web)?.web;
  const hasServices = [...commands.keys()].some((name) => name !== RELEASE);
  if (!hasServices && web) commands.set('web', web);

  const files = new Map<string, string>();
  if (commands.size === 0) {
    const cause = whyNoCommand(languages, dockerFile);
    if (cause) throw new Error(cause);
    files.set(STARTER_FILE, STARTER);
    commands.set('web', `node ${STARTER_FILE}`);
  }
  if (!existsSync(IGNORE_FILE)) files.set(IGNORE_FILE, ignoreFileFor(languages));
  files.set('skep.yaml', firstManifest(appName(), commands, languages));
  for (const [file, content] of files) create(file, content);

  print(`Wrote ${[...files.keys()].reverse().join(', ')}. The app ${appName()} has:`);
  for (const [name, command] of commands)
    print(`  ${name === RELEASE ? 'job' : 'service'} ${name}: ${printable(command)}`);
  if (dockerFile) print(`It does not use ${dockerFile}. To run an image that you have pushed, name it under "image".`);
  const cluster = process.platform === 'linux' ? 'skep dev running in another terminal' : 'a cluster from skep setup';
  print(`With ${cluster}, deploy it with: skep apply`);
}
