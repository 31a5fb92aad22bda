import { existsSync, writeFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import type { Target } from '../../client/target.js';
import { causeOf } from '../../platform/errors.js';
import { readTextFile } from '../../platform/files.js';
import { hasProject } from '../apps/load-compose.js';
import { type LoadOptions, manifestIn } from '../apps/load-manifest.js';
import { print, printable } from '../output/style.js';
import { UsageError } from '../usage-error.js';
import { readDockerfile } from './dockerfile.js';
import { firstManifest, RELEASE } from './first-manifest.js';
import { fromCompose } from './from-compose.js';
import { type Language, recogniseLanguages } from './languages.js';
import { readProcfile } from './procfile.js';
import { ignoreFilesFor, type IgnoreRequest } from './skepignore.js';

const STARTER_FILE = 'server.mjs';
const STARTER = `import { createServer } from 'node:http';

// skep says where to listen.
const { PORT = 8080, CF_INSTANCE_INTERNAL_IP: host = '127.0.0.1' } = process.env;

createServer((request, response) => response.end('Hello from skep\\n')).listen(PORT, host, () => {
  console.log(\`Listening on http://\${host}:\${PORT}\`);
});
`;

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

const madeBy = (languages: readonly Language[]): string[] => languages.flatMap(({ made = [] }) => made);

/** Writes the files, with the ignore files that are missing. Gives the names of all, and what to say of the latter. */
function write(files: Record<string, string>, request: IgnoreRequest): { written: string; advice: string[] } {
  const ignoring = ignoreFilesFor(request);
  const all = [...Object.entries(files), ...ignoring.files].map(([path, text]) => [relative('.', path), text] as const);
  for (const [path, text] of all) create(path, text);
  return { written: printable(all.map(([path]) => path).join(', ')), advice: ignoring.notes.map(printable) };
}

async function initFromCompose(target: Target, options: LoadOptions): Promise<void> {
  const { folder, text, leftOut, sourceFolders, notes } = await fromCompose(target, options);
  const languages = recogniseLanguages();
  const { written, advice } = write(
    { [join(folder, 'skep.yaml')]: text },
    { folders: [folder, ...sourceFolders], made: madeBy(languages), leftOut },
  );
  for (const line of [...notes, ...advice]) print(line);
  print(`Wrote ${written}. From now on skep reads that manifest, and not the Compose files.`);
  if (sourceFolders.length === 0 && (languages.length > 0 || existsSync('Procfile') || readDockerfile())) {
    print(
      'No service of the Compose project runs the code in this folder. To deploy that too, add a service with "source: ."',
    );
  }
}

function initFromCode(): void {
  const [languages, dockerfile] = [recogniseLanguages(), readDockerfile()];
  const commands: Map<string, string | undefined> = readProcfile(
    existsSync('Procfile') ? readTextFile('Procfile') : '',
  );
  const web = languages.find((language) => language.web)?.web;
  const hasServices = [...commands.keys()].some((name) => name !== RELEASE);
  if (!hasServices && (dockerfile ?? web)) commands.set('web', dockerfile ? undefined : web);

  const isEmpty = commands.size === 0;
  if (isEmpty && languages.length > 0) {
    const names = languages.map(({ name }) => name).join(' and ');
    throw new Error(
      `skep cannot tell what starts this ${names} project. Write "web: COMMAND" into a Procfile, and run skep init again.`,
    );
  }
  if (isEmpty) commands.set('web', `node ${STARTER_FILE}`);
  const manifest = firstManifest(appName(), commands, dockerfile ?? languages);
  const { written, advice } = write(
    { 'skep.yaml': manifest, ...(isEmpty && { [STARTER_FILE]: STARTER }) },
    { folders: [process.cwd()], made: madeBy(languages) },
  );

  print(`Wrote ${written}. The app ${appName()} has:`);
  for (const [name, command = `the image that ${dockerfile?.file} builds`] of commands)
    print(`  ${name === RELEASE ? 'job' : 'service'} ${name}: ${printable(command)}`);
  if (dockerfile && dockerfile.port === undefined && !hasServices) {
    print(`${dockerfile.file} does not say where the image listens. If it is a server, give web a "port".`);
  }
  for (const line of advice) print(line);
  if (existsSync('.env')) {
    print(
      `skep does not upload .env. To give a service its variables, add "env_file: [.env]". To keep them as secrets, run: skep secret import ${appName()} .env`,
    );
  }
}

/** Writes a manifest for the current folder, and a tiny web app too if the folder holds no project that it knows. */
export async function init(target: Target, options: LoadOptions): Promise<void> {
  const existing = manifestIn('.');
  if (existing) throw new Error(`${existing} already exists. Deploy it with skep apply.`);
  if (options.files?.length || hasProject('.')) await initFromCompose(target, options);
  else if (options.environment === undefined) initFromCode();
  else throw new UsageError('--env is for a Compose project with environments, and this folder has none');
  const cluster = process.platform === 'linux' ? 'skep dev running in another terminal' : 'a cluster from skep setup';
  const flag = options.environment === undefined ? '' : ` --env ${options.environment}`;
  print(`With ${cluster}, deploy it with: skep apply${flag}`);
}
