import { createServer, type Server } from 'node:net';
import type { Duplex } from 'node:stream';
import { messageOf } from '../diagnostics.js';
import { string, uint } from '../gob/types.js';
import { PROVIDER_PLUGIN_NAME, PROVISIONER_PLUGIN_NAME } from '../handshake.js';
import { Broker } from '../netrpc/broker.js';
import { EMPTY, RpcClient, type RpcMethod, serveRpc } from '../netrpc/rpc.js';
import { YamuxSession } from '../netrpc/yamux.js';
import type * as Protocol4 from '../protocol4/messages.js';
import { encodeType, mapSchemaTypes } from '../protocol4/schema.js';
import { PROVIDER_METHODS, PROVISIONER_METHODS, type Signature, UI_INPUT } from '../protocol4/wire.js';
import { ProviderSession } from '../sdk/provider-session.js';
import { ProvisionerSession } from '../sdk/provisioner-session.js';
import { orderedOutput } from './ordered-output.js';
import { providerOver4, provisionerOver4 } from './protocol4-adapter.js';
import type { Lifetime, Plugins } from './options.js';

/** The host opens the control stream, and one each for output and errors, before any other. */
const FIXED_STREAMS = 3;
/** Calls that a raw plugin may leave out, since doing nothing is a sound answer. */
const OPTIONAL_CALLS = [
  'Resources',
  'DataSources',
  'Validate',
  'ValidateResource',
  'ValidateDataSource',
  'Configure',
  'Stop',
];

type Handler = (argument: never) => unknown;

function rpcMethods(
  signatures: Record<string, Signature>,
  plugin: object,
  overrides: Record<string, Handler | undefined>,
): Record<string, RpcMethod> {
  const entries = Object.entries(signatures).flatMap(([name, [, result]]): [string, RpcMethod][] => {
    const handler = overrides[name] ?? (plugin as Record<string, Handler | undefined>)[name]?.bind(plugin);
    if (!handler && !OPTIONAL_CALLS.includes(name)) return [];
    const run = async (argument: unknown): Promise<unknown> => {
      try {
        return (await handler?.(argument as never)) ?? (result.kind === 'slice' ? [] : {});
      } catch (error) {
        if (result.kind === 'slice') throw error;
        // Each result has one of these two fields, and the encoder skips the other.
        return { Error: { Message: messageOf(error) }, Errors: [{ Message: messageOf(error) }] };
      }
    };
    return [[`Plugin.${name}`, { result, run }]];
  });
  return Object.fromEntries(entries);
}

async function withCallback<T>(broker: Broker, id: number, work: (host: RpcClient) => Promise<T>): Promise<T> {
  const host = new RpcClient(await broker.dial(id));
  try {
    return await work(host);
  } finally {
    host.close();
  }
}

function providerMethods(provider: Partial<Protocol4.Provider>, broker: Broker): Record<string, RpcMethod> {
  const GetSchema = async (call: Parameters<Protocol4.Provider['GetSchema']>[0]): Promise<unknown> => {
    const reply = await provider.GetSchema?.(call);
    return { ...reply, Schema: reply?.Schema && mapSchemaTypes(reply.Schema, encodeType) };
  };
  const Input = ({ InputId = 0, Config }: { InputId?: number; Config?: Protocol4.ResourceConfig }): unknown =>
    withCallback(broker, InputId, async (host) => {
      const ask: Protocol4.UIInput = async (options) => {
        const reply = (await host.call('Plugin.Input', UI_INPUT[0], options)) as Protocol4.Reply & { Value?: string };
        if (reply.Error) throw new Error(reply.Error.Message);
        return reply.Value ?? '';
      };
      return provider.Input ? provider.Input({ Config }, ask) : { Config };
    });
  return rpcMethods(PROVIDER_METHODS, provider, { GetSchema: provider.GetSchema && GetSchema, Input });
}

function provisionerMethods(provisioner: Partial<Protocol4.Provisioner>, broker: Broker): Record<string, RpcMethod> {
  const Apply = ({ OutputId = 0, ...call }: { OutputId?: number }): unknown =>
    withCallback(broker, OutputId, async (host) => {
      const { output, flushed } = orderedOutput((line) => host.call('Plugin.Output', string, line));
      try {
        return await provisioner.Apply?.(call, output);
      } finally {
        await flushed();
      }
    });
  return rpcMethods(PROVISIONER_METHODS, provisioner, { Apply: provisioner.Apply && Apply });
}

function dispense(kind: unknown, plugins: Plugins, broker: Broker, lifetime: Lifetime): number {
  const { provider, provisioner, rawProvider, rawProvisioner } = plugins;
  const offer = (
    plugin: Partial<Pick<Protocol4.Provider, 'Stop' | 'Close'>>,
    methods: Record<string, RpcMethod>,
  ): number =>
    broker.offer((stream) => {
      const quietly = (call: 'Stop' | 'Close'): void => {
        void (async () => plugin[call]?.())().catch((error) => process.stderr.write(`${call}: ${messageOf(error)}\n`));
      };
      const stop = (): void => quietly('Stop');
      lifetime.abandoned.addEventListener('abort', stop);
      stream.on('close', () => {
        // A stream that ends with its connection still needs the stop that follows.
        if (stream.readableEnded) lifetime.abandoned.removeEventListener('abort', stop);
        quietly('Close');
      });
      serveRpc(stream, methods);
    });

  if (kind === PROVIDER_PLUGIN_NAME) {
    const plugin = rawProvider?.() ?? (provider && providerOver4(new ProviderSession(provider, 4)));
    if (plugin) return offer(plugin, providerMethods(plugin, broker));
  } else if (kind === PROVISIONER_PLUGIN_NAME) {
    const plugin = rawProvisioner?.() ?? (provisioner && provisionerOver4(new ProvisionerSession(provisioner, 4)));
    if (plugin) return offer(plugin, provisionerMethods(plugin, broker));
  }
  throw new Error(`unknown plugin type: ${String(kind)}`);
}

export function createNetRpcServer(plugins: Plugins, lifetime: Lifetime): { server: Server } {
  let connections = 0;
  const server = createServer((socket) => {
    const broker = new Broker(() => session.open());
    let streams = 0;
    const session: YamuxSession = new YamuxSession(socket, 'server', (stream: Duplex) => {
      if (++streams > FIXED_STREAMS) return void broker.receive(stream);
      if (streams > 1) return void stream.resume();
      serveRpc(stream, {
        'Dispenser.Dispense': { result: uint, run: (kind) => dispense(kind, plugins, broker, lifetime) },
        'Control.Ping': { result: EMPTY, run: () => ({}) },
        'Control.Quit': { result: EMPTY, run: () => ({}), afterReply: lifetime.exit },
      });
    });
    connections++;
    void session.closed.then(() => --connections === 0 && lifetime.hostIsGone());
  });
  return { server };
}
