// Lets `npm start` and `npm test` work in a fresh clone: installs what the lockfile names, if need be, and builds.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

process.chdir(join(import.meta.dirname, '..'));

const packagesIn = (lockfile) => (existsSync(lockfile) ? JSON.parse(readFileSync(lockfile, 'utf8')).packages : {});

const installed = packagesIn('node_modules/.package-lock.json');
const outdated = Object.entries(packagesIn('package-lock.json')).some(
  ([path, { version, optional }]) => path !== '' && !optional && installed[path]?.version !== version,
);
// npm's report goes to stderr, which keeps stdout for what skep prints.
if (outdated) execFileSync('npm', ['ci', '--include=dev', '--ignore-scripts'], { stdio: ['ignore', 2, 2] });

await import('./build.js');
