import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished } from 'vitest';

/** Starts `skep forward` on any free port. */
export async function forward(box, instance, port) {
  const started = box.start(['forward', instance, `0:${port}`]);
  onTestFinished(() => started.stop());
  await expect.poll(() => started.output.stdout + started.output.stderr).toMatch(/^Forwarding 127.0.0.1:\d+/);
  return { ...started, port: Number(/:(\d+)/.exec(started.output.stdout)[1]) };
}

/** Sends all of the request and closes that direction, then reads the answer to its end. */
export async function exchange(port, request) {
  const socket = connect({ host: '127.0.0.1', port, allowHalfOpen: true });
  await once(socket, 'connect');
  return Buffer.concat(await socket.end(request).toArray());
}
