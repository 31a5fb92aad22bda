// What the example fetches from Docker Hub and npm, made from this machine's programs and this repository's packages.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { create } from 'tar';
import { imageOf, makeRoot } from '../containers/images.js';
import { layerBuilder, postgres, redis } from '../containers/stand-ins.js';
import { nodeRoot } from '../network/support.js';
import { ROOT } from '../support/cluster.js';
import { findOnPath } from '../support/peers.js';

const tarOf = (folder) => execFileSync('tar', ['-c', '--numeric-owner', '-C', folder, '.'], { maxBuffer: 2 ** 28 });

function npm(folder, registry) {
  const files = layerBuilder(folder, 'node');
  files.copy(join(realpathSync(findOnPath('npm')), '../..'), 'usr/local/lib/npm');
  files.write('usr/local/bin/npm', '#!/bin/sh\nexec node /usr/local/lib/npm/bin/npm-cli.js "$@"\n', 0o755);
  const settings = Object.entries({ registry, audit: false, update_notifier: false });
  const Env = ['PATH=/usr/local/bin:/bin', ...settings.map(([name, value]) => `npm_config_${name}=${value}`)];
  return { layer: files.layer(), config: { Env, Cmd: ['node'] } };
}

/** Under the tags that the example names, whichever versions the programs have. */
export async function pushImages(registry, folder, npmRegistry) {
  const [shell, node] = [tarOf(makeRoot(join(folder, 'shell'))), tarOf(nodeRoot(join(folder, 'node')))];
  const images = [
    ['node', '24-slim', node, npm(join(folder, 'npm'), npmRegistry)],
    ['postgres', '18', shell, postgres(join(folder, 'postgres'), ['pg_isready', 'psql', 'pg_dump', 'pg_restore'])],
    ['redis', '8', shell, redis(join(folder, 'redis'))],
  ];
  for (const [name, tag, base, { layer, config }] of images) {
    await registry.push(`library/${name}`, tag, imageOf([base, layer], config));
  }
}

/** An npm registry that has one version of each package: the one in this repository's `node_modules`. */
export function servePackages({ url, headers }, response) {
  const [name, file] = decodeURIComponent(url.slice(1)).split('/-/');
  const cwd = join(ROOT, 'node_modules', name);
  if (!existsSync(join(cwd, 'package.json'))) return response.writeHead(404).end();
  if (file) return create({ cwd, prefix: 'package', gzip: true }, ['.']).pipe(response);
  const manifest = JSON.parse(readFileSync(join(cwd, 'package.json'), 'utf8'));
  const versions = {
    [manifest.version]: { ...manifest, dist: { tarball: `http://${headers.host}/${name}/-/it.tgz` } },
  };
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ name, 'dist-tags': { latest: manifest.version }, versions }));
}
