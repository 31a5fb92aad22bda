import { rmSync } from 'node:fs';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import { Config } from '../../../src/agent/generated/config_pb.js';
import { decoderOf, encoderOf, pathOf } from '../../../src/platform/grpc-codec.js';

/** A resource manager that notes what is pushed to it. Set `replies` to have it object, or throw to fail a call. */
export async function startManager(socketPath, whenDone) {
  const server = new Server();
  const manager = {
    configs: [],
    adjustments: [],
    replies: { setConfig: () => ({}), setAdjustment: () => ({}) },
    stop: () => server.forceShutdown(),
  };
  const notes = {
    setConfig: ({ nodeName, config }) => manager.configs.push({ nodeName, config: { ...config } }),
    setAdjustment: ({ adjustment }) => manager.adjustments.push(JSON.parse(adjustment)),
  };
  for (const [name, method] of Object.entries(Config.method)) {
    const handle = ({ request }, reply) => {
      notes[name](request);
      reply(null, manager.replies[name]());
    };
    server.register(pathOf(method), handle, encoderOf(method.output), decoderOf(method.input), 'unary');
  }
  rmSync(socketPath, { force: true });
  await new Promise((resolve, reject) =>
    server.bindAsync(`unix:${socketPath}`, ServerCredentials.createInsecure(), (error) =>
      error ? reject(error) : resolve(),
    ),
  );
  whenDone(manager.stop);
  return manager;
}
