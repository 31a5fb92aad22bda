// The real restapi provider, which speaks protocol 6, against a small API on loopback.
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterAll, expect, test } from 'vitest';
import { appsOn, sharedServer } from './support.js';

const server = sharedServer(afterAll, ['providers-services/plugins', 'providers-current/plugins']);

async function setUp(context) {
  const api = { objects: new Map(), isDown: false };
  const http = createServer(async (request, response) => {
    const body = await text(request);
    if (api.isDown) return response.writeHead(403).end('closed for repairs');
    const path = request.method === 'POST' ? `${request.url}/${JSON.parse(body).id}` : request.url;
    if (body && request.method !== 'DELETE') api.objects.set(path, body);
    response.writeHead(api.objects.has(path) ? 200 : 404).end(api.objects.get(path));
    if (request.method === 'DELETE') api.objects.delete(path);
  }).listen(0, '127.0.0.1');
  await once(http, 'listening');
  context.onTestFinished(() => void http.close());
  const box = await server(context);
  const settings = { uri: `http://127.0.0.1:${http.address().port}`, write_returns_object: true };
  return { box, api, app: appsOn(box, { restapi: { with: settings } }) };
}

const object = (path, data, more) => ({ type: 'restapi_object', with: { path, data: JSON.stringify(data) }, ...more });

test(
  'an object is made, changed, left alone and deleted, and a failing API is no fault of the manifest',
  { timeout: 180_000 },
  async (context) => {
    const { box, api, app } = await setUp(context);
    const shop = app('shop');
    const user = (colour, more) => object('/users', { id: '1', about: 'x'.repeat(300), colour }, more);
    // The same id under another path is another object.
    await shop.applies({ user: user('red'), group: object('/groups', { id: '1' }) });
    expect(await shop.applies({ user: user('blue') })).toMatch(/data: ….*red.* → ….*blue/);
    expect([...api.objects]).toEqual([['/users/1', expect.stringContaining('blue')]]);

    expect(await shop.applies({ user: user('green', { ignore_changes: 'data' }) })).not.toContain('resource user');
    expect(api.objects.get('/users/1')).toContain('blue');

    api.isDown = true;
    const plans = await Promise.all([1, 2, 3, 4].map(() => box.skep(['plan', 'shop.json'])));
    for (const { stderr } of plans)
      expect(stderr).toMatch(/skep: a provider failed.*\nuser: .*closed for repairs.*\n$/);
    api.isDown = false;
    expect([(await box.skep(['remove', 'shop', '--yes'])).code, api.objects.size]).toEqual([0, 0]);
  },
);

test('references that cannot fit are refused before anything is made', async (context) => {
  const { box, app } = await setUp(context);
  const pet = (attributes) => ({ type: 'random_pet', with: attributes });
  const fine = {
    list: { type: 'random_shuffle', with: { input: ['a'] } },
    name: pet(),
    unsure: pet({ length: '${{ resources.name.id }}', keepers: { a: '${{ resources.list.result.0 }}' } }),
  };
  const { stderr } = await app('types').apply({
    ...fine,
    a: pet({ prefix: '${{ resources.list.result }}' }),
    b: pet({ keepers: '${{ resources.name.id }}' }),
    c: pet({ length: 'about ${{ resources.name.id }}' }),
    d: pet({ prefix: '${{ resources.name.id.first }}' }),
    e: { ...pet(), ignore_changes: ['keepers.a', 'prefx'] },
  });
  expect(
    stderr
      .split('\n')
      .filter((line) => line.startsWith('types.json:'))
      .sort(),
  ).toEqual(
    [
      /a.with.prefix: must be a string, but resources.list.result is a list of strings/,
      /b.with.keepers: must be a map of strings, but resources.name.id is a string/,
      /c.with.length: must be a number, but the text around/,
      /d.with.prefix: .*id is a string, with no "first"/,
      /e.ignore_changes: .*did you mean "prefix"/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  app('types').write(fine);
  expect((await box.skep(['plan', 'types.json'])).stdout).toContain('warning: length must be a number');
});

test('a replacement leaves an object that another resource has, or is about to take', async (context) => {
  const { box, app } = await setUp(context);
  const [one, two] = [app('one'), app('two')];
  const file = (name, more) => ({
    type: 'local_file',
    with: { filename: `${box.folder}/${name}`, content: 'x' },
    ...more,
  });
  const files = () => readdirSync(box.folder).filter((name) => name.endsWith('.txt'));
  await Promise.all([one.applies({ a: file('a.txt') }), two.applies({ a: file('a.txt') })]);
  expect(await one.applies({ a: file('b.txt') })).toContain('its old object stays, since two/a has it too');
  expect(files()).toEqual(['a.txt', 'b.txt']);

  const { stderr } = await two.apply({ a: file('c.txt'), heir: file('a.txt') });
  expect(stderr).toContain('resources.heir: names the object that replacing a would delete');
  await two.applies({ a: file('c.txt') });
  expect(files()).toEqual(['b.txt', 'c.txt']);
});
