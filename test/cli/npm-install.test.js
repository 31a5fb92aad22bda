// The real npm installs a small package that is prepared as skep is. Its dependencies are files, so no registry is asked.
import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { ROOT, sandbox } from '../support/cluster.js';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const { name, type, bin, scripts, bundleDependencies = [] } = JSON.parse(read('package.json'));

const BUILD = `import 'typescript';
  import { mkdirSync, writeFileSync } from 'node:fs';
  mkdirSync('dist/cli', { recursive: true });
  writeFileSync('${bin.skep}', '#!/usr/bin/env node\\nimport "native"; console.log("it runs")', { mode: 0o755 });`;

test('npm install --global works from a git URL, and again for an update', { timeout: 300_000 }, async () => {
  const { folder } = sandbox();
  const prefix = join(folder, 'prefix');
  const npm = { prefix, cache: join(folder, 'cache'), offline: 'true', audit: 'false', update_notifier: 'false' };
  const settings = Object.entries(npm).map(([key, value]) => [`npm_config_${key}`, value]);
  const env = { PATH: process.env.PATH, HOME: folder, ...Object.fromEntries(settings) };
  const sh = async (script) => (await promisify(execFile)('sh', ['-ec', script], { cwd: folder, env })).stdout;
  function write(path, content) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), typeof content === 'string' ? content : JSON.stringify(content));
  }
  async function packed(...names) {
    for (const name of names) {
      write('package/package.json', { name, version: '1.0.0' });
      write('package/index.js', '');
      await sh(`tar czf ${name}.tgz package`);
    }
    return Object.fromEntries(names.map((name) => [name, `file:${folder}/${name}.tgz`]));
  }

  write('repo/package.json', {
    ...{
      name,
      version: '1.0.0',
      type,
      bin,
      files: ['dist'],
      scripts: { prepare: scripts.prepare },
      bundleDependencies,
    },
    dependencies: await packed('native', ...bundleDependencies),
    devDependencies: await packed('typescript'),
  });
  write('repo/scripts/prepare.js', read('scripts/prepare.js'));
  write('repo/scripts/build.js', BUILD);
  await sh('cd repo; npm install --package-lock-only --ignore-scripts; git init -q; git add .');

  for (const commit of ['first', 'second']) {
    await sh(`git -C repo -c user.name=test -c user.email=test@localhost commit -q --allow-empty -m ${commit}`);
    // As docs/start/install.md says. Later versions of npm must also manage without it.
    if (parseInt(await sh('npm --version')) < 11) await sh(`npm uninstall --global ${name}`);
    await sh(`npm install --global git+file://${folder}/repo`);
    expect(await sh(`${prefix}/bin/skep`)).toBe('it runs\n');
  }
});
