// The shell that turns the folder of a `build: { run }` into an archive, and that archive into an instance's folder.
// It runs as the work's own user, so a link in the folder leads nowhere that the work could not go itself.
import { BUILT_ARCHIVE } from '../model/conventions.js';

/** The folder's path during the build, then each file and link that holds that path. */
const PLACES = '.skep-built-in';
/** A plain process has its folder for a home, so package managers leave their downloads there. */
const CACHES = ['.npm/_cacache', '.npm/_logs', '.cache/pip', '.cache/uv', '.cache/yarn', '.cache/go-build'];

const EXCLUDED = [BUILT_ARCHIVE, ...CACHES].map((path) => `--exclude=./${path}`).join(' ');

/** An image may have neither a shell nor a tar. Debian's busybox has no --exclude, so the names are listed first. */
export const PACK_IN_CONTAINER = [
  '/dev/busybox',
  'sh',
  '-c',
  `for name in ./* ./.[!.]* ./..?*; do if [ -e "$name" ] || [ -L "$name" ]; then set -- "$@" "$name"; fi; done
  exec /dev/busybox tar -cf ${BUILT_ARCHIVE} "$@"`,
];

export const PACK_ON_HOST = [
  '/bin/sh',
  '-c',
  `here=$(pwd -P)
  { printf '%s\\0' "$here"; grep -rlIZF --exclude=${PLACES} --exclude-dir=.npm -e "$here" .; find . -lname "$here/*" -print0; } >${PLACES}
  : >${BUILT_ARCHIVE} && exec tar -cf ${BUILT_ARCHIVE} ${EXCLUDED} .`,
];

/** Each plain process has a folder of its own, and a Python venv, for one, names its folder in every script. */
export const RELOCATE_ON_HOST = [
  '/bin/sh',
  '-c',
  `set -e; old=$(head -z -n 1 ${PLACES} | tr -d '\\0'); export old
  pattern=$(printf %s "$old" | sed 's/[][\\\\.*^$|]/\\\\&/g'); new=$(pwd -P | sed 's/[\\\\&|]/\\\\&/g'); export pattern new
  tail -z -n +2 ${PLACES} | xargs -0 -r sh -ec 'for file; do
    if [ -L "$file" ]; then target=$(readlink "$file"); ln -sfn "$(pwd -P)\${target#"$old"}" "$file"
    elif [ -f "$file" ]; then LC_ALL=C sed -i "s|$pattern|$new|g" "$file"; fi
  done' sh
  rm ${PLACES}`,
];
