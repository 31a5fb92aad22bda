// Credentials from the `config.json` that `docker login` writes. It is read for each use, since tokens are renewed.
import { execFile } from 'node:child_process';
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as z from 'zod';
import { causeOf, codeOf } from '../../../../platform/errors.js';
import { decodeText } from '../../../../platform/text.js';
import { findProgram, searchPath } from '../../../programs.js';
import { type Credentials, DOCKER_HUB, HUB_NAMES } from './reference.js';
import { jsonIn } from './registry-client.js';

const HELPER_LIMIT_MS = 60_000;
/** The name under which Docker keeps a login to Docker Hub. */
const HUB_LOGIN = 'https://index.docker.io/v1/';

/** An identity token is exchanged at the token service, and a registry token is shown to the registry itself. */
export type Login = Credentials | { identityToken: string } | { registryToken: string };

const text = z.string().nullish();
const entry = z.object({ auth: text, username: text, password: text, identitytoken: text, registrytoken: text });
const dockerConfig = z.object({
  auths: z.record(z.string(), entry).nullish(),
  credHelpers: z.record(z.string(), z.string()).nullish(),
  credsStore: text,
});
const helperAnswer = z.object({ Username: z.string(), Secret: z.string() });

async function readConfig(path: string): Promise<z.output<typeof dockerConfig>> {
  let bytes: Buffer;
  try {
    bytes = await readFile((await stat(path)).isDirectory() ? join(path, 'config.json') : path);
  } catch (cause) {
    // Nobody has logged in yet.
    if (codeOf(cause) === 'ENOENT') return {};
    throw new Error(`cannot read the Docker configuration ${path}: ${causeOf(cause)}`, { cause });
  }
  const { data, error } = dockerConfig.safeParse(jsonIn(decodeText(bytes).trim() || '{}'));
  if (data) return data;
  const key = error.issues[0]!.path.join('.');
  throw new Error(`the Docker configuration ${path} ${key ? `has a wrong value at ${key}` : 'is not a JSON object'}`);
}

/** A key may be a URL. */
function entryFor<Value>(registry: string, entries?: Record<string, Value> | null): [string, Value] | undefined {
  return Object.entries(entries ?? {}).find(([key]) => {
    const host = key.toLowerCase().replace(/^https?:\/\/|\/.*$/g, '');
    return (HUB_NAMES.has(host) ? DOCKER_HUB : host) === registry.toLowerCase();
  });
}

async function askHelper(helper: string, server: string, signal: AbortSignal): Promise<Login | undefined> {
  const name = `docker-credential-${helper}`;
  const program = findProgram(name, searchPath());
  if (!program) throw new Error(`the Docker configuration names the helper ${name}, which is not on the cell's PATH`);
  const asking = promisify(execFile)(program, ['get'], { signal, timeout: HELPER_LIMIT_MS, killSignal: 'SIGKILL' });
  asking.child.stdin!.on('error', () => {}).end(server);
  let stdout: string;
  try {
    ({ stdout } = await asking);
  } catch (cause) {
    const output = cause as { stdout?: string; stderr?: string };
    const [said] = (output.stdout?.trim() || output.stderr?.trim() || 'it gave no answer').split('\n');
    if (said!.startsWith('credentials not found')) return undefined;
    throw new Error(`${name} failed${said!.startsWith('{') ? '' : `: ${said!.slice(0, 400)}`}`, { cause });
  }
  const { data } = helperAnswer.safeParse(jsonIn(stdout));
  if (!data) throw new Error(`${name} gave no Username and Secret`);
  if (data.Username === '<token>') return { identityToken: data.Secret };
  return data.Username ? { username: data.Username, password: data.Secret } : undefined;
}

function loginIn({
  auth,
  username,
  password,
  identitytoken,
  registrytoken,
}: z.output<typeof entry>): Login | undefined {
  if (registrytoken) return { registryToken: registrytoken };
  if (identitytoken) return { identityToken: identitytoken };
  const [user, secret] = auth ? Buffer.from(auth, 'base64').toString().split(/:(.*)/s) : [username, password];
  return user ? { username: user, password: secret ?? '' } : undefined;
}

/** `path` is the file or its folder. A registry's own helper comes first, then the general one, then the file. */
export async function loginFor(registry: string, path: string, signal: AbortSignal): Promise<Login | undefined> {
  const { auths, credHelpers, credsStore } = await readConfig(path);
  const stored = entryFor(registry, auths);
  const helper = entryFor(registry, credHelpers)?.[1] ?? credsStore;
  const helped = helper ? await askHelper(helper, registry === DOCKER_HUB ? HUB_LOGIN : registry, signal) : undefined;
  return helped ?? (stored && loginIn(stored[1]));
}
