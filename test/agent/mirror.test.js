// A real API server cannot be made to send an ERROR event at will, so this one is scripted.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { KubernetesApi } from '../../src/agent/kubernetes/api.js';
import { Mirror } from '../../src/agent/kubernetes/mirror.js';
import { systemClock as clock } from '../../src/platform/clock.js';

test.each([
  { ending: '{"type":"ERROR","object":{"code":410}}\n', warned: [] },
  { ending: '{"type":"ERROR","object":{"code":504,"message":"too slow"}}\n', warned: [/too slow/] },
  { ending: 'nonsense\n', warned: [/JSON/] },
])('after $ending on a watch that stays open, it lists again', async ({ ending, warned }) => {
  const [watches, warnings] = [[], []];
  let lists = 0;
  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://localhost');
    if (searchParams.has('watch')) {
      watches.push(`${pathname} from ${searchParams.get('resourceVersion')}`);
      return response.write(watches.length === 1 ? ending : '\n');
    }
    response.end(
      JSON.stringify({
        metadata: { resourceVersion: String(++lists) },
        items: [{ metadata: { name: `item-${lists}` } }],
      }),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = new URL(`http://127.0.0.1:${server.address().port}/gateway/`);
  const api = new KubernetesApi({ server: url, tls: {}, credentials: async () => ({ headers: {} }) });
  const logger = { info() {}, warn: ({ cause }) => warnings.push(cause) };
  const mirror = new Mirror({ api, clock, logger, what: 'things', path: '/things', changed() {} });
  const stop = new AbortController();
  const running = mirror.run(stop.signal);
  onTestFinished(() => (stop.abort(), server.close(), running));

  await expect
    .poll(() => [watches, mirror.fault])
    .toEqual([['/gateway/things from 1', '/gateway/things from 2'], undefined]);
  expect([...mirror.items.keys()]).toEqual(['item-2']);
  expect(warnings).toEqual(warned.map((cause) => expect.stringMatching(cause)));
});
