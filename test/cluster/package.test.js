import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { ROOT, sandbox } from '../support/cluster.js';

const run = promisify(execFile);

test(
  'the packed package, installed elsewhere, runs the example and offers its libraries',
  { timeout: 300_000 },
  async () => {
    const box = sandbox();
    const [source, project] = ['source', 'project'].map((name) => join(box.folder, name));
    // Packed from a copy without scripts, since building again would pull dist/ from under the other tests.
    const { scripts, ...manifest } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
    for (const path of manifest.files) cpSync(join(ROOT, path), join(source, path), { recursive: true });
    writeFileSync(join(source, 'package.json'), JSON.stringify(manifest));
    const tarball = (await run('npm', ['pack', '--silent'], { cwd: source })).stdout.trim();
    mkdirSync(project);
    writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
    await run('npm', ['install', '--prefer-offline', join(source, tarball)], { cwd: project });

    const example = join(project, 'node_modules/skep/examples/hello/skep.yaml');
    const dev = await box.daemon(box.devArguments('--apply', example), {
      program: join(project, 'node_modules/.bin/skep'),
    });
    const printedAddress = () => /http:\/\/\S+/.exec(dev.output.stdout.split('is live')[1] ?? '')?.[0];
    await expect.poll(printedAddress).toBeDefined();
    expect(await (await fetch(printedAddress())).text()).toContain('Hello from skep');

    const build = ['plugin', 'build', 'node_modules/skep/examples/provider/main.js', '--name', 'notes', '--script'];
    expect((await run('npx', ['--no', 'skep', ...build], { cwd: project })).stdout).toMatch(/^Built release/);

    const imports = Object.keys(manifest.exports).map((path) => `await import('skep${path.slice(1)}');`);
    expect(
      (
        await run(process.execPath, ['--input-type=module', '-e', `${imports.join('')} console.log('loaded')`], {
          cwd: project,
        })
      ).stdout,
    ).toBe('loaded\n');
  },
);
