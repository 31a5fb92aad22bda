// How the project in the current folder is built and started, told from its files.
import { existsSync, readdirSync } from 'node:fs';
import { causeOf } from '../../platform/errors.js';
import { readTextFile } from '../../platform/files.js';

export interface Language {
  name: string;
  build?: string;
  /** Shell that comes before each command, so that it finds the programs which the build installed. */
  prelude?: string;
  /** What serves on $PORT, if that can be told. */
  web?: string;
  /** What the build makes again, for `.skepignore`. */
  made?: string[];
}

const HOST = '$CF_INSTANCE_INTERNAL_IP';

const firstOf = (files: string[]): string | undefined => files.find((file) => existsSync(file));
const textOf = (file: string): string => (existsSync(file) ? readTextFile(file) : '');
const serving = (folder: string): string => `python3 -m http.server $PORT --bind ${HOST} --directory ${folder}`;

type Package = Partial<Record<'scripts' | 'dependencies' | 'devDependencies', Record<string, unknown>>> & {
  workspaces?: unknown;
};

function readPackage(): Package {
  try {
    return (JSON.parse(textOf('package.json') || '{}') as Package | null) ?? {};
  } catch (cause) {
    throw new Error(`cannot read package.json: ${causeOf(cause)}`, { cause });
  }
}

function installer(): { tool: string; install: string } {
  if (firstOf(['package-lock.json', 'npm-shrinkwrap.json'])) return { tool: 'npm', install: 'npm ci' };
  if (existsSync('pnpm-lock.yaml')) return { tool: 'pnpm', install: 'pnpm install --frozen-lockfile' };
  if (existsSync('yarn.lock')) return { tool: 'yarn', install: 'yarn install --frozen-lockfile' };
  return { tool: 'npm', install: 'npm install' };
}

function node(): Language | undefined {
  const entry = firstOf(['server', 'index', 'app'].flatMap((name) => [`${name}.js`, `${name}.mjs`]));
  // Beside a page, and with no package, a script is the browser's unless it is called the server.
  const isServer = entry !== undefined && (entry.startsWith('server') || !existsSync('index.html'));
  if (!isServer && !existsSync('package.json')) return undefined;
  const { scripts, dependencies, devDependencies, workspaces } = readPackage();
  const { tool, install } = installer();
  const installs = workspaces !== undefined || Object.keys({ ...dependencies, ...devDependencies }).length > 0;
  const steps = [...(installs ? [install] : []), ...(scripts?.build ? [`${tool} run build`] : [])];
  const bundled = scripts?.build && existsSync('index.html') ? serving('dist') : undefined;
  return {
    name: 'Node',
    build: steps.join(' && ') || undefined,
    prelude: installs ? 'export PATH="$PWD/node_modules/.bin:$PATH"' : undefined,
    web: scripts?.start ? `${tool} start` : isServer ? `node ${entry}` : bundled,
    made: installs ? ['node_modules/'] : [],
  };
}

function pythonServer(needs: (name: string) => boolean): string | undefined {
  const gunicorn = (app: string): string | false => needs('gunicorn') && `gunicorn ${app} --bind ${HOST}:$PORT`;
  if (existsSync('manage.py')) {
    const site = readdirSync('.').find((name) => /^\w+$/.test(name) && existsSync(`${name}/wsgi.py`));
    return (site && gunicorn(`${site}.wsgi`)) || `python3 manage.py runserver --noreload ${HOST}:$PORT`;
  }
  const entries = ['server.py', 'app.py', 'main.py', 'app/main.py'].filter((file) => existsSync(file));
  for (const file of entries) {
    const [, variable, framework] = /^(\w+)\s*=\s*(?:\w+\.)?(Flask|FastAPI)\(/m.exec(textOf(file)) ?? [];
    const app = `${file.slice(0, -'.py'.length).replace('/', '.')}:${variable}`;
    if (framework === 'FastAPI') return `python3 -m uvicorn ${app} --host ${HOST} --port $PORT`;
    if (framework) return gunicorn(app) || `python3 -m flask --app ${app} run --host ${HOST} --port $PORT`;
  }
  return entries[0] && `python3 ${entries[0]}`;
}

const LIST_DEPENDENCIES = `python3 -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"].get("dependencies", []), sep="\\n")'`;

function pipInstall(): string | undefined {
  const [pip, settings] = ['.venv/bin/pip install', textOf('pyproject.toml')];
  if (existsSync('requirements.txt')) return `${pip} -r requirements.txt`;
  // A pyproject.toml may hold no more than the settings of a formatter.
  if (!/^\[(project|tool\.poetry)\]/m.test(settings)) return undefined;
  // An application, as uv makes one, is no package that pip could install.
  const isApplication =
    /^\[project\]/m.test(settings) &&
    (!/^\[build-system\]/m.test(settings) || /^package(-mode)?\s*=\s*false/m.test(settings));
  return isApplication ? `${LIST_DEPENDENCIES} >.venv/wanted && ${pip} -r .venv/wanted` : `${pip} .`;
}

function python(): Language | undefined {
  const wanted = pipInstall();
  const listed = textOf('requirements.txt') + textOf('pyproject.toml');
  const web = pythonServer((name) => new RegExp(`^[^#\\n]*\\b${name}\\b`, 'im').test(listed));
  if (!wanted && !web) return undefined;
  return {
    name: 'Python',
    build: wanted && `python3 -m venv .venv && ${wanted}`,
    prelude: wanted && '. .venv/bin/activate',
    web,
    made: ['.venv/', 'venv/', '__pycache__/'],
  };
}

function go(): Language | undefined {
  if (!existsSync('go.mod')) return undefined;
  const isMain = readdirSync('.').some((name) => name.endsWith('.go') && /^package main\b/m.test(textOf(name)));
  const [command, ...others] = existsSync('cmd') ? readdirSync('cmd') : [];
  const main = isMain
    ? '.'
    : command && others.length === 0 && /^[\w-]+$/.test(command)
      ? `./cmd/${command}`
      : undefined;
  // Procfiles name a Go project's programs as bin/NAME.
  if (existsSync('Procfile') || !main) return { name: 'Go', build: 'GOBIN="$PWD/bin" go install ./...' };
  return { name: 'Go', build: `go build -o bin/web ${main}`, web: 'bin/web' };
}

function ruby(): Language | undefined {
  // A Gemfile may hold no more than a developer's tools.
  const runs = existsSync('config.ru') || /\b(bundle|ruby|rails|rake)\b/.test(textOf('Procfile'));
  if (!existsSync('Gemfile') || !runs) return undefined;
  return {
    name: 'Ruby',
    build: 'bundle config set --local path vendor/bundle && bundle install',
    web: existsSync('bin/rails')
      ? `bundle exec rails server -b ${HOST} -p $PORT`
      : firstOf(['config.ru']) && `bundle exec rackup -o ${HOST} -p $PORT`,
    made: ['/vendor/bundle/', '/.bundle/'],
  };
}

function pages(): Language | undefined {
  const folder = ['.', 'public', 'dist', '_site'].find((name) => existsSync(`${name}/index.html`));
  return folder === undefined ? undefined : { name: 'static pages', web: serving(folder) };
}

/** All that the folder has, the likeliest to be its server first. Pages count only if nothing else serves. */
export function recogniseLanguages(): Language[] {
  const found = [ruby(), node(), python(), go()].filter((language) => language !== undefined);
  return found.some(({ web }) => web) ? found : [...found, ...[pages()].filter((language) => language !== undefined)];
}
