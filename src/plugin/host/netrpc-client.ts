import { connect } from 'node:net';
import { TLS_NAME, toPem } from '../certificate.js';
import { messageOf } from '../diagnostics.js';
import { any, bool, type GobType, string } from '../gob/types.js';
import { PROVIDER_PLUGIN_NAME, PROVISIONER_PLUGIN_NAME } from '../handshake.js';
import { Broker } from '../netrpc/broker.js';
import { ConnectionLost, RpcClient, type RpcMethod, serveRpc } from '../netrpc/rpc.js';
import { YamuxSession } from '../netrpc/yamux.js';
import type * as Protocol4 from '../protocol4/messages.js';
import { decodeType, mapSchemaTypes } from '../protocol4/schema.js';
import { PROVIDER_METHODS, PROVISIONER_METHODS, type Signature, UI_INPUT } from '../protocol4/wire.js';
import { mapValues } from '../values/value.js';
import { type Control, type Launch, TransportError } from './running-plugin.js';

interface Dispensed {
  control: Omit<Control, 'stop'>;
  calls: Record<string, (argument?: unknown) => Promise<unknown>>;
  /** Runs a call during which the plugin may call back. */
  withCallback(
    methods: Record<string, RpcMethod>,
    call: (id: number) => Promise<unknown> | undefined,
  ): Promise<unknown>;
}

async function call(client: RpcClient, method: string, type: GobType, argument: unknown): Promise<unknown> {
  try {
    return await client.call(method, type, argument);
  } catch (error) {
    throw error instanceof ConnectionLost ? new TransportError(error.message) : error;
  }
}

async function dispense(
  kind: string,
  signatures: Record<string, Signature>,
  { process, handshake, identity }: Launch,
): Promise<Dispensed> {
  const { socketPath: path, certificate } = handshake;
  const socket = certificate
    ? (await import('node:tls')).connect({
        path,
        key: identity?.key,
        cert: identity?.cert,
        ca: toPem(certificate),
        servername: TLS_NAME,
      })
    : connect(path);
  const broker = new Broker(() => session.open());
  const session: YamuxSession = new YamuxSession(socket, 'client', (stream) => void broker.receive(stream));
  const controlClient = new RpcClient(session.open());
  // The plugin's standard output, then its standard error.
  process.logFrom(session.open());
  process.logFrom(session.open());

  const id = await call(controlClient, 'Dispenser.Dispense', string, kind);
  const client = new RpcClient(await broker.dial(Number(id)));
  return {
    control: {
      ping: () => session.ping(),
      quit: () => call(controlClient, 'Control.Quit', bool, true),
      disconnect: () => session.close(),
    },
    calls: {
      ...mapValues(
        signatures,
        ([type], name) =>
          (argument?: unknown) =>
            call(client, `Plugin.${name}`, type, type === any ? null : argument),
      ),
      Close: async () => client.close(),
    },
    async withCallback(methods, run) {
      const offered = broker.offer((stream) => serveRpc(stream, methods));
      try {
        return await run(offered);
      } finally {
        broker.withdraw(offered);
      }
    },
  };
}

export async function connectProvider(launch: Launch): Promise<{ control: Control; raw: Protocol4.Provider }> {
  const { control, calls, withCallback } = await dispense(PROVIDER_PLUGIN_NAME, PROVIDER_METHODS, launch);
  const raw = {
    ...calls,
    async GetSchema(argument) {
      const reply = (await calls.GetSchema?.({ Req: {}, ...argument })) as Awaited<
        ReturnType<Protocol4.Provider['GetSchema']>
      >;
      return reply.Schema ? { ...reply, Schema: mapSchemaTypes(reply.Schema, decodeType) } : reply;
    },
    Input({ Config }, ask) {
      const run = async (options: unknown): Promise<unknown> => {
        try {
          return { Value: await ask(options as Protocol4.InputOptions) };
        } catch (error) {
          return { Error: { Message: messageOf(error) } };
        }
      };
      return withCallback({ 'Plugin.Input': { result: UI_INPUT[1], run } }, (InputId) =>
        calls.Input?.({ InputId, Config }),
      );
    },
  } as Protocol4.Provider;
  return { raw, control: { ...control, stop: () => raw.Stop() } };
}

export async function connectProvisioner(launch: Launch): Promise<{ control: Control; raw: Protocol4.Provisioner }> {
  const { control, calls, withCallback } = await dispense(PROVISIONER_PLUGIN_NAME, PROVISIONER_METHODS, launch);
  const raw = {
    ...calls,
    Apply(argument, output) {
      const run = async (line: unknown): Promise<null> => {
        await output(String(line));
        return null;
      };
      return withCallback({ 'Plugin.Output': { result: any, run } }, (OutputId) =>
        calls.Apply?.({ ...argument, OutputId }),
      );
    },
  } as Protocol4.Provisioner;
  return { raw, control: { ...control, stop: () => raw.Stop() } };
}
