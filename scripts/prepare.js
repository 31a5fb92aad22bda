// Builds when npm installs or packs skep, also for `npm install --global` from a git URL or a fresh clone.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const root = realpathSync(join(import.meta.dirname, '..'));

/**
 * For a git URL, npm runs a second `npm install` in a temporary clone. That one inherits --global, so it links the
 * clone in where the first is about to unpack skep, which would then be deleted with the clone. The dependencies
 * would be unpacked there meanwhile, but npm holds those back for a package with any `bundleDependencies`.
 */
function linkToTemporaryClone() {
  const { _PACOTE_NO_PREPARE_: isSecondInstall, npm_config_global_prefix: prefix } = process.env;
  const place = isSecondInstall && prefix && join(prefix, 'lib/node_modules/skep');
  return place && existsSync(place) && realpathSync(place) === root ? place : undefined;
}

// A global install leaves out the build's tools.
if (!existsSync(join(root, 'node_modules/typescript'))) {
  const here = ['--global=false', '--location=project', `--prefix=${root}`];
  execFileSync('npm', ['ci', ...here, '--include=dev', '--ignore-scripts'], { cwd: root, stdio: ['ignore', 2, 2] });
}

const link = linkToTemporaryClone();
if (link) {
  // The build can wait: npm runs this script again when it packs the clone.
  unlinkSync(link);
  mkdirSync(link);
} else {
  await import('./build.js');
}
