// A busybox root as a folder and as an image, and Debian's registry to push it to.
import { execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, chownSync, copyFileSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { onTestFinished } from 'vitest';

const PEERS = join(process.env.SKEP_TEST_PEERS ?? join(import.meta.dirname, '../../.peers'), 'containers');
export const BUSYBOX = join(PEERS, 'bin/busybox');
export const REGISTRY = join(PEERS, 'usr/bin/docker-registry');
export const ARCHITECTURE = { x64: 'amd64' }[process.arch] ?? process.arch;
export const MANIFEST = 'application/vnd.oci.image.manifest.v1+json';

export const digestOf = (bytes) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
export const describeBlob = (mediaType, bytes) => ({ mediaType, digest: digestOf(bytes), size: bytes.length });

/** It has the users root and app. */
export function makeRoot(folder) {
  for (const path of ['bin', 'etc', 'tmp', 'root', 'home/app']) mkdirSync(join(folder, path), { recursive: true });
  chmodSync(join(folder, 'tmp'), 0o1777);
  chownSync(join(folder, 'home/app'), 1000, 1000);
  copyFileSync(BUSYBOX, join(folder, 'bin/busybox'));
  const applets = execFileSync(BUSYBOX, ['--list'], { encoding: 'utf8' }).trim().split('\n');
  for (const name of applets) if (name !== 'busybox') symlinkSync('busybox', join(folder, 'bin', name));
  writeFileSync(join(folder, 'etc/passwd'), 'root:x:0:0::/root:/bin/sh\napp:x:1000:1000::/home/app:/bin/sh\n');
  writeFileSync(join(folder, 'etc/group'), 'root:x:0:\napp:x:1000:\nstaff:x:50:app\n');
  return folder;
}

export const layerOf = (folder) => execFileSync('tar', ['-cz', '-C', folder, '.'], { maxBuffer: 2 ** 26 });

const diffIdOf = (layer) => digestOf(layer[0] === 0x1f ? gunzipSync(layer) : layer);

/** The blobs and the manifest of an image. */
export function imageOf(layers, config = {}, architecture = ARCHITECTURE, diffIds = layers.map(diffIdOf)) {
  const rootfs = { type: 'layers', diff_ids: diffIds };
  // buildah finds its cached steps by their history.
  const history = layers.map(() => ({ created: '2024-01-01T00:00:00Z', created_by: 'ADD' }));
  const settings = Buffer.from(JSON.stringify({ os: 'linux', architecture, config, rootfs, history }));
  const manifest = {
    schemaVersion: 2,
    mediaType: MANIFEST,
    config: describeBlob('application/vnd.oci.image.config.v1+json', settings),
    layers: layers.map((layer) => describeBlob('application/vnd.oci.image.layer.v1.tar+gzip', layer)),
  };
  return { blobs: [settings, ...layers], manifest: Buffer.from(JSON.stringify(manifest)) };
}

export const file = (path, content = path, more = {}) => ({ path, content, uid: 0, gid: 0, ...more });

/** Resolves to the host and port. */
export async function serve(handler) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

/** Stands before a registry. `spoil` may answer in its place, and says so by its result. */
export function standBefore(registry, spoil) {
  return serve(async (request, response) => {
    const { accept, range } = request.headers;
    const headers = { accept, ...(range && { range }) };
    const answer = await fetch(`http://${registry.host}${request.url}`, { headers });
    const body = Buffer.from(await answer.arrayBuffer());
    const head = () => response.writeHead(answer.status, Object.fromEntries(answer.headers));
    if (!(await spoil(request, response, body, head))) head().end(body);
  });
}

/** `settings` are further keys of its configuration. Registries on one folder hold the same images. */
export async function startRegistry(folder, settings = {}) {
  mkdirSync(folder, { recursive: true });
  const config = { version: '0.1', storage: { filesystem: { rootdirectory: folder } }, http: { addr: '127.0.0.1:0' } };
  writeFileSync(join(folder, 'config.yml'), JSON.stringify({ ...config, ...settings }));
  const child = spawn(REGISTRY, ['serve', join(folder, 'config.yml')], { stdio: ['ignore', 'ignore', 'pipe'] });
  const host = await new Promise((resolve, reject) => {
    let said = '';
    child.on('exit', () => reject(new Error(`the registry ended: ${said}`)));
    child.stderr.on('data', (data) => {
      const [, address] = /listening on ([\d.:]+)/.exec((said = said.slice(-1000) + data)) ?? [];
      if (address) resolve(address);
    });
  });

  async function send(method, url, body, type = 'application/octet-stream') {
    const response = await fetch(new URL(url, `http://${host}`), { method, body, headers: { 'content-type': type } });
    if (!response.ok) throw new Error(`${method} ${url}: ${response.status} ${await response.text()}`);
    return response;
  }

  /** Resolves to the image's rootfs. */
  async function push(repository, tag, { blobs = [], manifest }) {
    for (const blob of blobs) {
      const { headers } = await send('POST', `/v2/${repository}/blobs/uploads/`);
      await send('PUT', `${headers.get('location')}&digest=${digestOf(blob)}`, blob);
    }
    await send('PUT', `/v2/${repository}/manifests/${tag}`, manifest, JSON.parse(manifest).mediaType);
    return `docker://${host}/${repository}#${tag}`;
  }
  return { host, push, stop: () => child.kill('SIGKILL') };
}
