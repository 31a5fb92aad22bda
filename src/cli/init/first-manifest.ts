// The text of the manifest that `skep init` writes.
import { stringify } from 'yaml';
import { nameFor } from '../../compose/draft.js';
import type { Dockerfile } from './dockerfile.js';
import type { Language } from './languages.js';

/** In a Procfile, what runs once for each deploy, before the rest. */
export const RELEASE = 'release';

/** Commands that find a Node project's programs by themselves. */
const NEEDS_NO_PATH = /^(npm|npx|yarn|pnpm|node) [^;&|]*$/;

const WEB_HINTS = [
  '# routes: [localhost]',
  '# memory: 256MB',
  '# health: { http: /healthz }',
  '# env_file: [production.env]',
  '# env:',
  '#   GREETING: hello',
];
const JOB_HINT = ['', '# jobs:', '#   migrate: { source: ., command: ./migrate }'];

function scalar(text: string): string {
  return stringify(text.replaceAll('${{', '$$${{'), { lineWidth: 0, blockQuote: false }).trimEnd();
}

const SOURCE = 'source: . # uploaded without .git, .env and what .skepignore names';

/** How the project is built: by its Dockerfile, or with the tools of its languages. */
type Recipe = Dockerfile | Language[];

function workLines(command: string | undefined, recipe: Recipe): string[] {
  if (!Array.isArray(recipe)) {
    return [SOURCE, `build: { dockerfile: ${recipe.file} }`, ...(command ? [`command: ${scalar(command)}`] : [])];
  }
  const build = recipe.flatMap((language) => language.build ?? []).join(' && ');
  const preludes = recipe.flatMap(({ name, prelude }) =>
    name === 'Node' && NEEDS_NO_PATH.test(command!) ? [] : (prelude ?? []),
  );
  return [
    SOURCE,
    ...(build ? ['build:', `  run: ${scalar(build)} # once for each revision`] : ['# build: { run: COMMAND }']),
    `command: ${scalar([...preludes, command].join('; '))}`,
  ];
}

function serviceLines(name: string, command: string | undefined, recipe: Recipe): string[] {
  const image = Array.isArray(recipe) || name !== 'web' ? undefined : recipe;
  const usesPort = command !== undefined && (name === 'web' || /\$\{?PORT\b/.test(command));
  const port = image?.port ?? (usesPort ? 8080 : undefined);
  const volumes = (image?.volumes ?? []).map((path) => `  ${scalar(nameFor(path) || 'data')}: ${scalar(path)}`);
  return [
    ...(port ? [`port: ${port}${image?.port ? '' : ' # the process must listen on $PORT'}`] : []),
    ...(image && !port ? ['# port: 8080'] : []),
    ...(image?.hasHealthCheck && !command ? ['health: { image: true }'] : []),
    ...(volumes.length > 0 ? ['volumes:', ...volumes] : []),
    'instances: 1',
  ];
}

function entry(name: string, lines: readonly string[]): string[] {
  return [`  ${scalar(name)}:`, ...lines.map((line) => `    ${line}`)];
}

/** `commands` are by name, as in a Procfile. Without one, a service runs its image's. */
export function firstManifest(app: string, commands: ReadonlyMap<string, string | undefined>, recipe: Recipe): string {
  const release = commands.get(RELEASE);
  const services = [...commands]
    .filter(([name]) => name !== RELEASE)
    .flatMap(([name, command]) => {
      const lines = [...workLines(command, recipe), ...serviceLines(name, command, recipe)];
      const hints = WEB_HINTS.filter(
        (hint) => !lines.some((line) => line.startsWith('health') && hint.includes('health')),
      );
      return entry(name, [...lines, ...(release ? [`after: [${RELEASE}]`] : []), ...(name === 'web' ? hints : [])]);
    });
  return [
    `app: ${scalar(app)}`,
    ...(services.length > 0 ? ['', 'services:', ...services] : []),
    ...(release ? ['', 'jobs:', ...entry(RELEASE, workLines(release, recipe))] : JOB_HINT),
    '',
  ].join('\n');
}
