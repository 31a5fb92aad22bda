// Files go in and out through a `tar` that runs in the sandbox, as its user. In a container that is the cell's busybox,
// so the image needs no tools, and the kernel keeps every link within the container's root.
import type { Duplex } from 'node:stream';
import type { TunnelRequest } from '../../api/tunnel.js';
import type { Clock } from '../../platform/clock.js';
import type { Running } from '../container/running.js';
import { serveExec } from '../exec/serve-exec.js';
import { searchPath } from '../programs.js';
import { BUSYBOX } from '../runtime/oci/runc-config.js';

/** `$tool` is empty, or the program that has all the others. */
const PRELUDE = `tool=$1 path=$2; unset TAR_OPTIONS TAPE CDPATH
fail() { printf '%s\\n' "$1" >&2; exit 1; }
case $path in /*) ;; *) path=./$path;; esac`;

const SCRIPTS = {
  out: `[ -e "$path" ] || fail "$2 does not exist, or this user cannot reach it"
[ -f "$path" ] || [ -d "$path" ] || fail "$2 is neither a file nor a folder"
path=$($tool readlink -f "$path") && [ "$path" != / ] || fail "name a file or a folder below /"
cd "\${path%/*}/" && exec $tool tar -c -f - "./\${path##*/}"`,
  // A plain process's volume is a link, which GNU tar would replace with a folder.
  in: `umask 0; [ -n "$tool" ] && keep= || keep=--keep-directory-symlink
if [ -d "$path" ]; then cd "$path" && echo folder
elif [ -f "$path" ]; then cd "\${path%/*}/" && echo file
elif [ -e "$path" ]; then fail "$2 is neither a file nor a folder"
elif [ -d "\${path%/*}/" ]; then cd "\${path%/*}/" && echo nothing
else fail "the folder \${2%/*} does not exist"; fi && exec $tool tar -x -p -o $keep -f -`,
};

export function serveCopy(
  container: Running,
  request: TunnelRequest<'copy'>,
  stream: Duplex,
  clock: Clock,
): Promise<void> {
  const { id, direction, path, user } = request;
  const tool = container.sandbox.networkPid === undefined ? '' : BUSYBOX;
  const shell = tool ? [tool, 'sh'] : ['/bin/sh'];
  const command = [...shell, '-c', `${PRELUDE}\n${SCRIPTS[direction]}`, 'cp', tool, path];
  // The instance's own variables could change what the tools do, or where they are found.
  const surroundings = { ...container.surroundings, env: new Map([['PATH', searchPath()]]) };
  return serveExec({ ...container, surroundings }, { kind: 'exec', id, command, user }, stream, clock);
}
