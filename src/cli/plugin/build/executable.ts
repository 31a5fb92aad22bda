// A script and a copy of Node in one file: what Node calls a single executable application.
import { chmodSync, copyFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { portableNode } from '../../../machine/portable-node.js';
import { run } from '../../../machine/system.js';
import { print } from '../../output/style.js';
import { stateFolder } from '../../target.js';

/** The mark in Node's program that is switched on to say that it holds a script. */
const FUSE = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';

/** The script in the form that this version of Node reads from itself, on any platform. Resolves to its path. */
export async function prepareBlob(script: string, work: string): Promise<string> {
  const [config, output] = [join(work, 'sea.json'), join(work, 'sea.blob')];
  // A name without a folder, since it goes into the program and its stack traces.
  writeFileSync(join(work, 'provider.js'), script);
  writeFileSync(config, JSON.stringify({ main: 'provider.js', output, disableExperimentalSEAWarning: true }));
  await run(process.execPath, ['--experimental-sea-config', config], {}, work);
  return output;
}

export function nodeFor(platform: string): Promise<string> {
  const [system, processor] = platform.split('_');
  return portableNode({
    system,
    architecture: processor === 'amd64' ? 'x64' : processor!,
    cacheFolder: join(stateFolder(), 'node'),
    otherwise: 'build with --script',
    say: print,
  });
}

export async function writeExecutable(path: string, platform: string, node: string, blob: string): Promise<void> {
  const isMac = platform.startsWith('darwin');
  const postject = createRequire(import.meta.url).resolve('postject/dist/cli.js');
  copyFileSync(node, path);
  chmodSync(path, 0o755);
  if (isMac) await run('codesign', ['--remove-signature', path]);
  const segment = isMac ? ['--macho-segment-name', 'NODE_SEA'] : [];
  await run(process.execPath, [postject, path, 'NODE_SEA_BLOB', blob, '--sentinel-fuse', FUSE, ...segment]);
  if (isMac) await run('codesign', ['--sign', '-', path]);
}
