// The text of the manifest that `skep init` writes.
import { stringify } from 'yaml';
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

function workLines(command: string, languages: readonly Language[]): string[] {
  const build = languages.flatMap((language) => language.build ?? []).join(' && ');
  const preludes = languages.flatMap(({ name, prelude }) =>
    name === 'Node' && NEEDS_NO_PATH.test(command) ? [] : (prelude ?? []),
  );
  return [
    'source: . # uploaded without .git, .env and what .skepignore names',
    build ? `build: ${scalar(build)} # runs before each start` : '# build: COMMAND',
    `command: ${scalar([...preludes, command].join('; '))}`,
  ];
}

function entry(name: string, lines: readonly string[]): string[] {
  return [`  ${scalar(name)}:`, ...lines.map((line) => `    ${line}`)];
}

/** `commands` are by name, as in a Procfile. */
export function firstManifest(
  app: string,
  commands: ReadonlyMap<string, string>,
  languages: readonly Language[],
): string {
  const release = commands.get(RELEASE);
  const services = [...commands]
    .filter(([name]) => name !== RELEASE)
    .flatMap(([name, command]) =>
      entry(name, [
        ...workLines(command, languages),
        ...(name === 'web' || /\$\{?PORT\b/.test(command) ? ['port: 8080 # the process must listen on $PORT'] : []),
        'instances: 1',
        ...(release ? [`after: [${RELEASE}]`] : []),
        ...(name === 'web' ? WEB_HINTS : []),
      ]),
    );
  return [
    `app: ${scalar(app)}`,
    ...(services.length > 0 ? ['', 'services:', ...services] : []),
    ...(release ? ['', 'jobs:', ...entry(RELEASE, workLines(release, languages))] : JOB_HINT),
    '',
  ].join('\n');
}
