import { dirname, resolve } from 'node:path';
import { parse, YAMLParseError } from 'yaml';
import * as z from 'zod';
import { messageOf } from '../../platform/errors.js';
import { bearer, type Cluster, type Credentials, readText } from './credentials.js';
import { execConfig, ExecPlugin } from './exec-plugin.js';

const text = z.string().nullish();
const entries = z.array(z.looseObject({ name: z.string() })).nullish();
const kubeconfig = z.object({ 'current-context': text, contexts: entries, clusters: entries, users: entries });
const contextEntry = z.object({ cluster: z.string(), user: text });

const clusterEntry = z.object({
  server: z.string().min(1),
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': z.boolean().nullish(),
  'tls-server-name': text,
  'proxy-url': z.literal('', 'a proxy is not supported').nullish(),
  extensions: z.array(z.object({ name: z.string(), extension: z.unknown() })).nullish(),
});
type ClusterEntry = z.infer<typeof clusterEntry>;

const userEntry = z.object({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  as: text,
  'as-uid': text,
  'as-groups': z.array(z.string()).nullish(),
  'as-user-extra': z.record(z.string(), z.array(z.string())).nullish(),
  exec: execConfig.nullish(),
  'auth-provider': z.null('auth providers are not supported: use an exec plugin').optional(),
});
type UserEntry = z.infer<typeof userEntry>;

function checked<Schema extends z.ZodType>(schema: Schema, value: unknown, where: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const { path, message } = result.error.issues[0]!;
  throw new Error([where, path.join('.'), message].filter(Boolean).join(': '));
}

/** Only the entries in use are checked, since a file may serve many clusters. */
function named<Schema extends z.ZodType>(
  list: z.infer<typeof entries>,
  kind: string,
  name: string,
  schema: Schema,
): z.output<Schema> {
  const entry = list?.find((item) => item.name === name);
  if (!entry) throw new Error(`it has no ${kind} "${name}"`);
  return checked(schema, entry[kind] ?? {}, `the ${kind} "${name}"`);
}

/** PEM that stands in the kubeconfig in base64, or in a file relative to it. */
function pemOf(
  what: string,
  data: string | null | undefined,
  file: string | null | undefined,
  folder: string,
): string | undefined {
  if (data) return Buffer.from(data, 'base64').toString();
  return file ? readText(what, resolve(folder, file)) : undefined;
}

function impersonationOf(user: UserEntry): Credentials['headers'] {
  const extra = Object.entries(user['as-user-extra'] ?? {});
  return {
    ...(user.as && { 'impersonate-user': user.as }),
    ...(user['as-uid'] && { 'impersonate-uid': user['as-uid'] }),
    ...(user['as-groups']?.length && { 'impersonate-group': user['as-groups'] }),
    ...Object.fromEntries(extra.map(([name, values]) => [`impersonate-extra-${encodeURIComponent(name)}`, values])),
  };
}

/** Files are read anew each time, since a kubelet or an operator replaces them before they expire. */
function fixedCredentialsOf(user: UserEntry, folder: string): Credentials | undefined {
  const token = user.tokenFile ? readText('the token file', resolve(folder, user.tokenFile)) : user.token;
  const cert = pemOf('the client certificate', user['client-certificate-data'], user['client-certificate'], folder);
  const key = pemOf('the client key', user['client-key-data'], user['client-key'], folder);
  if (cert && !key) throw new Error('the client certificate has no client-key');
  if (token) return { headers: bearer(token), cert, key };
  if (!user.username) return cert ? { headers: {}, cert, key } : undefined;
  const basic = Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64');
  return { headers: { authorization: `Basic ${basic}` }, cert, key };
}

function pluginOf(
  { exec }: UserEntry,
  cluster: ClusterEntry,
  ca: string | undefined,
  folder: string,
): ExecPlugin | undefined {
  if (!exec) return undefined;
  const command = exec.command.includes('/') ? resolve(folder, exec.command) : exec.command;
  return new ExecPlugin(
    { ...exec, command },
    {
      server: cluster.server,
      'tls-server-name': cluster['tls-server-name'] ?? undefined,
      'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] ?? undefined,
      'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
      config: cluster.extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
    },
  );
}

function clusterOf(cluster: ClusterEntry, user: UserEntry, folder: string): Cluster {
  const server = URL.parse(cluster.server.includes('://') ? cluster.server : `https://${cluster.server}`);
  if (server?.protocol !== 'https:' && server?.protocol !== 'http:')
    throw new Error(`"${cluster.server}" is not a server's URL`);
  // As in kubectl, no credentials travel without TLS. Plain HTTP is for `kubectl proxy`.
  if (server.protocol === 'http:') return { server, tls: {}, credentials: async () => ({ headers: {} }) };
  const ca = pemOf('the CA', cluster['certificate-authority-data'], cluster['certificate-authority'], folder);
  const isUnverified = cluster['insecure-skip-tls-verify'] === true;
  if (ca && isUnverified) throw new Error('a certificate authority cannot go with insecure-skip-tls-verify');
  const servername = cluster['tls-server-name'];
  const plugin = fixedCredentialsOf(user, folder) ? undefined : pluginOf(user, cluster, ca, folder);
  return {
    server,
    tls: { ca, rejectUnauthorized: !isUnverified, ...(servername && { servername }) },
    async credentials() {
      const own = plugin ? await plugin.credentials() : fixedCredentialsOf(user, folder);
      return { ...own, headers: { ...own?.headers, ...impersonationOf(user) } };
    },
    unauthorized: () => plugin?.forget(),
  };
}

/** The cluster and user of the file's current context. */
export function readKubeconfig(path: string): Cluster {
  const source = readText('the kubeconfig', path);
  try {
    const file = checked(kubeconfig, parse(source, { merge: true, logLevel: 'error' }) ?? {}, '');
    if (!file['current-context']) throw new Error('it has no current-context');
    const context = named(file.contexts, 'context', file['current-context'], contextEntry);
    const cluster = named(file.clusters, 'cluster', context.cluster, clusterEntry);
    return clusterOf(
      cluster,
      context.user ? named(file.users, 'user', context.user, userEntry) : {},
      dirname(resolve(path)),
    );
  } catch (cause) {
    // After its first line, the YAML parser's message quotes the file, tokens and all.
    const why = cause instanceof YAMLParseError ? cause.message.replace(/:?\n[^]*/, '') : messageOf(cause);
    throw new Error(`cannot use the kubeconfig ${path}: ${why}`, { cause });
  }
}
