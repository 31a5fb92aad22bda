import { once } from 'node:events';
import { rmSync } from 'node:fs';
import type { Server } from 'node:net';
import { join } from 'node:path';
import { crash } from '../crash.js';
import { takeOverStdout } from '../early-output.js';
import { formatHandshake, MAGIC_COOKIE, MAGIC_COOKIE_NAME, type Protocol } from '../handshake.js';
import { DefinedProvider } from '../sdk/define.js';
import { checkDefinition, type KnownOptions } from '../sdk/known-options.js';
import { makeSocketFolder } from '../socket-folder.js';
import type { Lifetime, ServeOptions } from './options.js';

const HOST_CHECK_MS = 500;
/** How long handlers have, once their signal is aborted, when the host is gone. */
const ORPHAN_GRACE_MS = 500;

const OPTIONS: KnownOptions<ServeOptions> = {
  ...{ provider: 'any', provisioner: 'object', rawProvider: 'function', rawProvisioner: 'function' },
  ...{ protocols: 'array', source: 'string' },
};

const askedProtocols = (): number[] => (process.env.PLUGIN_PROTOCOL_VERSIONS || '4').split(',').map(Number);

function chooseProtocol({ provider, provisioner, protocols }: ServeOptions): Protocol {
  // Protocol 6 has no provisioners, and a host does not say which of the two it wants.
  const preferred: Protocol[] = provisioner ? [5, 6, 4] : [6, 5, 4];
  const spoken = preferred
    .filter((protocol) => protocol === 4 || provider || (provisioner && protocol === 5))
    .filter((protocol) => protocols?.includes(protocol) ?? true);
  // With none in common, the host reads ours and explains the mismatch.
  const protocol = spoken.find((candidate) => askedProtocols().includes(candidate)) ?? spoken[0];
  if (!protocol) throw new Error(`these plugins cannot be served over protocol ${protocols?.join(' or ')}`);
  return protocol;
}

function watchHost(): Lifetime {
  const abandoner = new AbortController();
  const exit = (): never => process.exit(0);
  const hostIsGone = (): void => {
    abandoner.abort();
    setTimeout(exit, ORPHAN_GRACE_MS);
  };
  const host = process.ppid;
  setInterval(() => process.ppid !== host && hostIsGone(), HOST_CHECK_MS).unref();
  // Ctrl-C reaches the whole process group, and it is for the host to say what stops.
  process.on('SIGINT', () => {});
  process.on('SIGTERM', hostIsGone);
  // A log line must not crash the plugin once nothing reads it.
  process.stderr.on('error', () => {});
  return { abandoned: abandoner.signal, hostIsGone, exit };
}

/** Turns this process into a plugin. Resolves once the host has been told where to connect; the host ends the process. */
export async function serve(given: ServeOptions): Promise<void> {
  const options = checkDefinition('serve', given, OPTIONS);
  const { provider, provisioner, rawProvider, rawProvisioner } = options;
  if (!(provider ?? provisioner ?? rawProvider ?? rawProvisioner))
    throw new Error('serve needs a provider or a provisioner');
  if (provider && !(provider instanceof DefinedProvider)) throw new Error('make the provider with defineProvider');
  const plugins = { ...options, provider: provider as DefinedProvider | undefined };
  const debug = process.argv.map((word) => /^--?debug(?:=(.+))?$/.exec(word)).find(Boolean);
  if (process.env[MAGIC_COOKIE_NAME] !== MAGIC_COOKIE) {
    if (debug)
      return (await import('./debug.js')).serveForDebugging({ ...plugins, source: debug[1] ?? options.source });
    process.stderr.write(
      'This program is a plugin: Terraform, OpenTofu or skep starts it. `skep plugin inspect` shows what it offers.\n',
    );
    process.exit(1);
  }
  delete process.env[MAGIC_COOKIE_NAME];
  const announce = takeOverStdout();
  let isAnnounced = false;
  process.on('uncaughtExceptionMonitor', (error) => crash(error, isAnnounced ? undefined : announce));
  const protocol = chooseProtocol(options);
  const lifetime = watchHost();

  // Only the protocol in use is loaded: a host starts its plugins several times a run.
  const { server, certificate }: { server: Server; certificate?: Buffer } =
    protocol === 4
      ? (await import('./netrpc-server.js')).createNetRpcServer(plugins, lifetime)
      : (await import('./grpc-services.js')).createPluginServer(
          { protocol, optionalParts: askedProtocols().includes(6) },
          plugins,
          lifetime,
        );

  const folder = makeSocketFolder(process.env.PLUGIN_UNIX_SOCKET_DIR);
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  const socketPath = join(folder, 'socket');
  await once(server.listen(socketPath), 'listening');
  announce(formatHandshake({ protocol, socketPath, certificate }));
  isAnnounced = true;
}
