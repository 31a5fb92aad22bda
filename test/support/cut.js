import { once } from 'node:events';
import net from 'node:net';
import { onTestFinished } from 'vitest';

/** A way to a server that can be cut as a network is: nothing is refused, and nothing arrives. */
export async function cuttable(url) {
  const sockets = new Set();
  let cut = false;
  const proxy = net.createServer((near) => {
    const far = net.connect(Number(new URL(url).port), '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on('data', (bytes) => cut || to.write(bytes)).on('error', () => {});
      from.on('close', () => sockets.delete(from) && !cut && to.destroy());
    }
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const dropAll = () => sockets.forEach((socket) => socket.destroy());
  onTestFinished(() => void (proxy.close(), dropAll()));
  return {
    url: `http://127.0.0.1:${proxy.address().port}`,
    cut: () => (cut = true),
    mend: () => ((cut = false), dropAll()),
  };
}
