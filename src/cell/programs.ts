import { spawn, type SpawnOptions } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { dirname, resolve } from 'node:path';

/** The cell's own PATH, then the folder of its `node` and the system's folders. */
export function searchPath(): string {
  const own = process.env.PATH?.split(':') ?? [];
  const folders = [...own, dirname(process.execPath), '/usr/local/bin', '/usr/bin', '/bin'];
  return [...new Set(folders.filter((folder) => folder.startsWith('/')))].join(':');
}

export function isExecutable(file: string): boolean {
  try {
    if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export function findProgram(name: string, path: string, from = '/'): string | undefined {
  return path
    .split(':')
    .map((folder) => resolve(from, folder, name))
    .find(isExecutable);
}

/** Also where only root's PATH looks. */
export function findSystemProgram(name: string): string | undefined {
  return findProgram(name, `${searchPath()}:/usr/sbin:/sbin`);
}

/** The path of a system program that the cell itself needs. */
export function needProgram(name: string, providedBy: string): string {
  const file = findProgram(name, searchPath());
  if (!file) throw new Error(`a cell needs the program ${name}, which is not on PATH. Install ${providedBy}.`);
  return file;
}

/** Runs a short shell script to its end. It fails with the first line of what the script said on stderr. */
export function runScript(
  script: string,
  args: readonly string[],
  {
    input,
    background,
    ...options
  }: Pick<SpawnOptions, 'uid' | 'gid'> & { input?: string | Buffer; background?: boolean } = {},
): Promise<void> {
  return new Promise((resolve, reject) => {
    const child = spawn('/bin/sh', ['-c', script, 'sh', ...args], {
      ...options,
      cwd: '/',
      env: { PATH: searchPath() },
      stdio: ['pipe', 'ignore', 'pipe'],
    });
    // It does not keep the cell from exiting.
    if (background) for (const handle of [child, child.stderr as Socket]) handle.unref();
    let said = '';
    child.on('error', reject).on('close', (status) => {
      if (status === 0) resolve();
      else reject(new Error(said.split('\n')[0] || `a helper ended with status ${status}`));
    });
    child.stderr.on('data', (data: Buffer) => (said ||= data.toString()));
    child.stdin.on('error', () => {}).end(input);
  });
}

/** Through `cat`, since nft cannot read the socket that Node gives a child for its input. */
export function runNft(nft: string, commands: string): Promise<void> {
  return runScript('cat | "$1" -f -', [nft], { input: commands });
}
