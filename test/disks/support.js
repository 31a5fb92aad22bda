import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { needPeer } from '../support/peers.js';

export const MIB = 2 ** 20;

/**
 * A small file system at the folder `name` of the sandbox, in a mount namespace that ends with the sandbox. Only skep
 * processes that are started `via` it see it there, and the test sees it at `path`.
 */
export async function smallDisk(context, box, name, { mebibytes, type = 'tmpfs', options = '' }) {
  needPeer(context, spawnSync('unshare', ['--mount', 'true']).status === 0, 'be root, to mount a file system');
  const folder = join(box.folder, name);
  mkdirSync(folder);
  const image = `${folder}.img`;
  const mount =
    type === 'tmpfs'
      ? `mount -t tmpfs -o size=${mebibytes}m,mode=755${options} small ${folder}`
      : `truncate -s ${mebibytes}M ${image} && mkfs.${type} -q -m 0 ${image} && mount -o loop ${image} ${folder}`;
  const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
  const script = `${mount} && echo mounted && exec sleep 900`;
  const holder = spawn('unshare', ['--mount', 'sh', '-c', script], { cwd: box.folder, env, stdio: 'pipe' });
  const [said] = await Promise.race([once(holder.stdout, 'data'), once(holder.stderr, 'data')]);
  if (String(said) !== 'mounted\n') throw new Error(`cannot mount a small disk: ${said}`);
  const path = `/proc/${holder.pid}/root${folder}`;
  const filler = `/proc/${holder.pid}/root${folder}/filler`;
  const freeBytes = () => statfsSync(path).bavail * statfsSync(path).bsize;
  return {
    folder,
    path,
    via: ['nsenter', `--mount=/proc/${holder.pid}/ns/mnt`, `--wd=${box.folder}`],
    freeBytes,
    /** To the last byte, or until so many are left. */
    fill(leftBytes = 0) {
      if (leftBytes > 0) return appendFileSync(filler, Buffer.alloc(freeBytes() - leftBytes));
      execFileSync('sh', ['-c', `for size in 1M 1K; do dd if=/dev/zero bs=$size >>${filler} 2>/dev/null; done; true`]);
    },
    empty: () => rmSync(filler, { force: true }),
  };
}

export function cellOn(box, disk, server, id, ...flags) {
  const where = ['--server', server.url, '--id', id, '--data-dir', join(disk.folder, id)];
  return box.daemon(['cell', '--insecure', ...where, '--stack', 'host=host', ...flags], { via: disk.via });
}

export const bytesIn = (folder) => parseInt(spawnSync('du', ['-sb', folder]).stdout);
