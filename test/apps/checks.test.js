// What an app's health check asks, whom it asks, and what its failure does and says.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { explainRefusal } from '../../src/cell/health/listening.js';
import { probeFor } from '../../src/cell/health/probes.js';
import { systemClock } from '../../src/platform/clock.js';

async function listen(handle) {
  const server = createServer(handle).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close());
  return server.address().port;
}

/** Checks `/up` of an instance that gives these answers in turn: a status, or where it redirects to. */
async function check(answers, app) {
  const asked = [];
  const port = await listen(({ headers, url }, response) => {
    const answer = answers[Math.min(asked.length, answers.length - 1)];
    asked.push(`${headers['x-forwarded-proto']}://${headers.host.replace(`127.0.0.1:${port}`, 'instance')}${url}`);
    if (typeof answer === 'number') response.writeHead(answer).end();
    else response.writeHead(302, { location: answer }).end();
  });
  const sandbox = { locate: () => ({ host: '127.0.0.1', port }) };
  const probe = probeFor(
    { httpCheck: { port: 8080, path: '/up', requestTimeoutMs: 30_000n } },
    sandbox,
    systemClock,
    app,
  );
  return { fault: await probe.run(new AbortController().signal), asked };
}

const SHOP = { first: '', routed: ['shop.localhost', '*.tenants.localhost'] };

test.each([
  { answers: [204], then: [] },
  { answers: [404], then: [], fault: 'status code 404' },
  { answers: [304], then: [], fault: 'status code 304' },
  { answers: ['/login?next=up', 200], then: ['https://instance/login?next=up'] },
  { answers: ['https://shop.localhost/up', 200], then: ['https://shop.localhost/up'] },
  { answers: ['http://SHOP.localhost:81/up', 500], then: ['http://shop.localhost:81/up'], fault: 'status code 500' },
  { answers: ['//a.tenants.localhost/', 500], then: ['https://a.tenants.localhost/'], fault: 'status code 500' },
  { answers: ['https://login.localhost/', 500], then: [] },
  { answers: ['/up'], then: Array(10).fill('https://instance/up'), fault: 'stopped after 10 redirects' },
])("an app's check that gets $answers", async ({ answers, then, fault }) => {
  expect(await check(answers, SHOP)).toEqual({
    asked: ['https://instance/up', ...then],
    fault: fault && expect.stringContaining(fault),
  });
});

test("a redirect to the public address is followed against the instance, and a raw LRP's as Diego does", async () => {
  const old = await listen((_, response) => response.end());
  const answers = [`http://127.0.0.1:${old}/up`, 500];
  expect((await check(answers, SHOP)).fault).toContain('status code 500');
  expect((await check(answers)).fault).toBeUndefined();
  expect((await check([204])).fault).toContain('status code 204');
});

test('the first request names health.host, which counts as a host of the app', async () => {
  const { asked } = await check(['https://inner.localhost/in', 200], { first: 'inner.localhost', routed: [] });
  expect(asked).toEqual(['https://inner.localhost/up', 'https://inner.localhost/in']);
});

test.each([
  { found: [], want: undefined },
  { found: [['0.0.0.0', 80]], want: undefined },
  {
    found: [
      ['127.0.0.1', 80],
      ['0.0.0.0', 9229],
    ],
    want: 'It listens on 127.0.0.1:80, not on 10.213.0.2:80. Have it listen on 0.0.0.0.',
  },
  {
    found: [['::', 3000]],
    want: 'It listens on [::]:3000, not on 10.213.0.2:80. Have it listen on $PORT, or set "port" to the one that it uses.',
  },
  {
    found: [['::1', 3000]],
    want: 'It listens on [::1]:3000, not on 10.213.0.2:80. Have it listen on 0.0.0.0 and $PORT.',
  },
])('a container that listens on $found', ({ found, want }) => {
  const listeners = found.map(([host, port]) => ({ host, port }));
  expect(explainRefusal(listeners, { host: '10.213.0.2', port: 80 }, 80)).toBe(want);
});
