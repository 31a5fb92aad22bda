import { execFileSync } from 'node:child_process';

/** All that a copy must keep, as sorted lines. */
export function describeTree(folder) {
  const script = `find . -printf '%p %y %m %U:%G %Ts %l' \\( -type f -printf ' %s %n' -o -true \\) -printf '\\n'
    find . -type f -exec sha256sum {} +`;
  return execFileSync('sh', ['-c', script], { cwd: folder, encoding: 'latin1' }).split('\n').sort();
}
