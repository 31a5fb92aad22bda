import { createHash } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { Transfers } from '../../src/cell/transfer/transfers.js';
import { DEFAULT_USER } from '../../src/model/conventions.js';
import { systemClock } from '../../src/platform/clock.js';
import { tgzOf, zipOf } from '../support/archives.js';
import { cellBench, download, runningCell, serial, sh } from './support.js';

const digest = (algorithm, data, encoding = 'hex') => createHash(algorithm).update(data).digest(encoding);
const greeting = tgzOf([{ path: 'greeting', content: 'hello' }]);

/** Gives the URL. */
function offer(server, path, bytes, etag) {
  server.routes.set(path, (request, response) => {
    if (etag && request.headers['if-none-match'] === etag) response.writeHead(304).end();
    else response.writeHead(200, etag && { etag }).end(bytes);
  });
  return server.url + path;
}

test('a cached download is revalidated at each use, across a restart, and replaced when it changes', async () => {
  const { server, cell, start } = await runningCell();
  const from = offer(server, '/a', greeting, 'v1');
  const action = serial(
    download(from, { cacheKey: 'k', artifact: 'A', to: 'in' }),
    sh('cat in/greeting; echo x >in/greeting'),
  );
  const outputOf = async (id) => (await server.runTask(id, { action }), (await server.output(id)).all);
  expect(await outputOf('first')).toMatch(/^Downloading A\.\.\.\nDownloaded A \(\d+B\)\nhello/);
  await cell.stop({ stopWorkloads: false });
  await start();
  expect(await outputOf('second')).toMatch(/Downloaded A\nhello/);
  offer(server, '/a', zipOf([{ path: 'greeting', content: 'changed' }]), 'v2');
  expect(await outputOf('third')).toMatch(/\nchanged/);
  expect(server.requests.map(({ headers }) => headers['if-none-match'])).toEqual([undefined, 'v1', 'v1']);
});

test("raw work's cached dependencies and shared layers do not count towards its disk limit", async () => {
  const { server } = await runningCell();
  const from = offer(server, '/big', tgzOf([{ path: 'big', content: Buffer.alloc(13 * 2 ** 20) }]), 'v1');
  const cachedDependencies = [{ from, to: 'a', cacheKey: 'k' }];
  const imageLayers = [{ url: from, destinationPath: 'b', layerType: 1, mediaType: 1 }];
  const fields = { action: sh('test -s a/big -a -s b/big'), cachedDependencies, imageLayers, diskMb: 8 };
  for (const id of ['fetched', 'cached']) expect((await server.runTask(id, fields)).reason).toBe('');
});

test('a download follows redirects, and tries again after a failure', async () => {
  const { server } = await runningCell();
  offer(server, '/real', greeting);
  server.routes.set('/a', (_, response) =>
    response.writeHead(server.requests.length === 1 ? 500 : 302, { location: '/real' }).end(),
  );
  const checked = download(`${server.url}/a`, {
    checksumAlgorithm: 'md5',
    checksumValue: `"${digest('md5', greeting)}"`,
  });
  expect(await server.runTask('t', { action: checked, resultFile: 'greeting' })).toMatchObject({ result: 'hello' });
});

test('a wrong checksum fails at once, says so, and leaves nothing in the cache', async () => {
  const { server, dataFolder } = await runningCell();
  const fields = { cacheKey: 'k', artifact: 'A', checksumAlgorithm: 'sha256', checksumValue: '00' };
  const outcome = await server.runTask('t', { action: download(offer(server, '/a', greeting, 'v1'), fields) });
  expect(outcome).toMatchObject({ reason: 'Downloading A failed', lastLines: [expect.stringContaining('checksum')] });
  expect(server.requests).toHaveLength(1);
  await expect.poll(() => readdirSync(join(dataFolder, 'cache'))).toEqual([]);
});

test('an archive may not pass the disk limit, nor write through the link of an earlier one', async () => {
  const { server, scratch } = await runningCell();
  const large = download(offer(server, '/large', tgzOf([{ path: 'x', content: Buffer.alloc(2 ** 21) }])));
  expect((await server.runTask('large', { action: large, diskMb: 1 })).lastLines[0]).toContain('limit');
  const long = download(offer(server, '/long', Buffer.alloc(2 ** 21)));
  expect((await server.runTask('long', { action: long, diskMb: 1 })).lastLines[0]).toContain('over the limit of 1M');
  const link = download(offer(server, '/link', tgzOf([{ path: 'd', type: 'SymbolicLink', linkpath: scratch }])));
  const file = download(offer(server, '/file', tgzOf([{ path: 'd/x', content: 'inside' }])));
  expect((await server.runTask('t', { action: serial(link, file), resultFile: 'd/x' })).result).toBe('inside');
  expect(readdirSync(scratch)).toEqual([]);
});

test('an artifact is fetched once, checked by its name, and unpacked before the policy’s files are written', async () => {
  const { server } = await runningCell();
  const [good, bad] = [digest('sha256', greeting), '0'.repeat(64)];
  for (const name of [good, bad]) offer(server, `/api/v1/artifacts/${name}`, greeting);
  const action = serial(download(`skep-artifact:${good}`), sh('true'));
  const policy = { files: [{ path: 'greeting', content: 'mine' }] };
  const outcomes = await Promise.all([
    server.runTask('a', { action, resultFile: 'greeting' }),
    server.runTask('b', { action, resultFile: 'greeting', policy }),
  ]);
  expect([outcomes.map(({ result }) => result), server.requests.length]).toEqual([['hello', 'mine'], 1]);
  expect((await server.runTask('c', { action: download(`skep-artifact:${bad}`) })).failed).toBe(true);
});

test('dependencies, image layers and mounted files are in place before the action', async () => {
  const { server } = await runningCell();
  const url = offer(server, '/a', greeting, 'v1');
  await server.runTask('t', {
    cachedDependencies: [{ from: url, to: 'dep', cacheKey: 'k' }],
    imageLayers: [
      { url, destinationPath: 'shared', layerType: 1 },
      { url, destinationPath: 'own', layerType: 2, digestAlgorithm: 1, digestValue: digest('sha256', greeting) },
    ],
    volumeMountedFiles: [{ path: '/db/uri', content: '!' }],
    action: sh('cat dep/greeting shared/greeting own/greeting etc/cf-service-bindings/db/uri'),
  });
  expect((await server.output('t')).stdout).toBe('hellohellohello!');
});

test('a dependency that cannot be cached fails the creation, which may be tried elsewhere', async () => {
  const { server } = await runningCell();
  const cachedDependencies = [{ from: offer(server, '/a', greeting), to: 'dep', cacheKey: 'k' }];
  const outcome = await server.runTask('t', { cachedDependencies, action: sh('true') });
  expect(outcome).toMatchObject({ reason: 'failed to download cached artifacts', retryable: true });
});

test('a stop ends a download that hangs', async () => {
  const { server } = await runningCell();
  server.routes.set('/a', (_, response) => response.write('x'));
  server.startTask('t', { action: download(`${server.url}/a`) });
  await expect.poll(() => server.requests).toHaveLength(1);
  expect(await server.stop('t')).toMatchObject({ failed: true, stopped: true });
});

test('the cache drops what was used least recently, but nothing in use', async () => {
  const { server, scratch } = await cellBench();
  const transfers = new Transfers({ folder: scratch, clock: systemClock, cacheBytes: 1200 });
  const from = offer(server, '/a', greeting, 'v1');
  const options = { signal: new AbortController().signal };
  const fetch = (cacheKey) => transfers.fetch({ from, cacheKey, checksumAlgorithm: '', checksumValue: '' }, options);
  await fetch('held');
  for (const key of ['old', 'new']) (await fetch(key)).release();
  const wasCached = async (key) => (await fetch(key)).receivedBytes === undefined;
  expect([await wasCached('held'), await wasCached('new'), await wasCached('old')]).toEqual([true, true, false]);
  await transfers.close();
});

test('an upload posts the file with its digests, in up to three attempts', async () => {
  const { server } = await runningCell();
  const bodies = [];
  server.routes.set('/up', async (request, response) =>
    response.writeHead(bodies.push(await text(request)) < 3 ? 503 : 201).end(),
  );
  const upload = (path, from) =>
    serial(sh('printf data >f'), { uploadAction: { from, to: server.url + path, user: DEFAULT_USER } });
  expect((await server.runTask('good', { action: upload('/up', 'f') })).failed).toBe(false);
  expect(bodies).toEqual(['data', 'data', 'data']);
  expect(server.requests[0].headers).toMatchObject({
    'content-length': '4',
    'content-md5': digest('md5', 'data', 'base64'),
    'content-digest': `sha-256=:${digest('sha256', 'data', 'base64')}:`,
  });
  expect((await server.runTask('lost', { action: upload('/no', 'f') })).reason).toBe('Upload failed: Status code 404');
  expect((await server.runTask('none', { action: upload('/up', 'g') })).reason).toMatch(/^Failed to establish stream/);
});
