// Images with the layout and settings of the official postgres, redis and nginx, made from Debian's programs.
import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  chownSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { findOnPath, PEERS_FOLDER } from '../support/peers.js';
import { imageOf, layerOf } from './images.js';

const NGINX = join(PEERS_FOLDER, 'images/usr/sbin/nginx');
const VERSION = existsSync('/usr/lib/postgresql') ? readdirSync('/usr/lib/postgresql').sort().at(-1) : undefined;
const POSTGRES = `/usr/lib/postgresql/${VERSION}`;
/** Of each image's own user and group. */
const ID = 999;

export const hasStandInPeers = () =>
  VERSION !== undefined && existsSync(NGINX) && findOnPath('redis-cli') !== undefined;

/** Collects files in a folder, and makes a layer of them. */
export function layerBuilder(root, user) {
  const inside = (path) => (mkdirSync(dirname(join(root, path)), { recursive: true }), join(root, path));
  const builder = {
    copy: (from, to = from) => cpSync(realpathSync(from), inside(to), { recursive: true, dereference: true }),
    write: (path, content, mode = 0o644) => writeFileSync(inside(path), content, { mode }),
    link: (path, target) => symlinkSync(target, inside(path)),
    folder(path, mode, id) {
      mkdirSync(inside(path));
      chownSync(inside(path), id, id);
      chmodSync(inside(path), mode);
    },
    /** With the libraries that it loads. */
    program(from, to = from) {
      builder.copy(from, to);
      for (const library of execFileSync('ldd', [from], { encoding: 'utf8' }).match(/\/\S+/g)) builder.copy(library);
    },
    layer: () => execFileSync('tar', ['-c', '--numeric-owner', '-C', root, '.'], { maxBuffer: 2 ** 28 }),
  };
  builder.write('etc/passwd', `root:x:0:0::/root:/bin/sh\n${user}:x:${ID}:${ID}::/var/lib/${user}:/bin/sh\n`);
  builder.write('etc/group', `root:x:0:\n${user}:x:${ID}:\n`);
  builder.link('var/run', '/run');
  builder.folder('run', 0o755, 0);
  builder.program(findOnPath('setpriv'), 'usr/local/bin/setpriv');
  return builder;
}

// Like the real ones, these give up root only for the server's own command, and take options without that command.
const asUser = (user) => `exec /usr/local/bin/setpriv --reuid ${user} --regid ${user} --clear-groups "$0" "$@"`;

const POSTGRES_ENTRYPOINT = `#!/bin/sh -e
case $1 in -*) set -- postgres "$@" ;; esac
[ "$1" = postgres ] || exec "$@"
if [ "$(id -u)" = 0 ]; then
  mkdir -p "$PGDATA" && chmod 700 "$PGDATA" && chown -R postgres "$PGDATA"
  ${asUser('postgres')}
fi
if [ ! -e "$PGDATA/PG_VERSION" ]; then
  echo "\${POSTGRES_PASSWORD:?}" >/tmp/password
  initdb --no-sync --pwfile /tmp/password
  echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
  echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
fi
exec "$@"
`;

/** `programs` are PostgreSQL's further ones, such as `psql`. */
export function postgres(root, programs = []) {
  const files = layerBuilder(root, 'postgres');
  for (const name of ['postgres', 'initdb', ...programs]) files.program(`${POSTGRES}/bin/${name}`);
  for (const name of ['plpgsql', 'dict_snowball']) files.program(`${POSTGRES}/lib/${name}.so`);
  for (const path of [`/usr/share/postgresql/${VERSION}`, '/usr/share/zoneinfo/UTC']) files.copy(path);
  files.folder('var/lib/postgresql', 0o1777, ID);
  files.folder('run/postgresql', 0o3777, ID);
  files.write('usr/local/bin/entrypoint', POSTGRES_ENTRYPOINT, 0o755);
  const config = {
    Env: [`PATH=/usr/local/bin:/bin:${POSTGRES}/bin`, `PGDATA=/var/lib/postgresql/${VERSION}/docker`],
    Entrypoint: ['entrypoint'],
    Cmd: ['postgres'],
    Volumes: { '/var/lib/postgresql': {} },
    StopSignal: 'SIGINT',
  };
  return { layer: files.layer(), config };
}

const REDIS_ENTRYPOINT = `#!/bin/sh -e
case $1 in -*) set -- redis-server "$@" ;; esac
if [ "$1" = redis-server ] && [ "$(id -u)" = 0 ]; then
  chown -R redis .
  ${asUser('redis')}
fi
# The official build has this mode off.
[ "$1" != redis-server ] || set -- "$@" --protected-mode no
exec "$@"
`;

export function redis(root) {
  const files = layerBuilder(root, 'redis');
  files.program(findOnPath('redis-check-rdb'), 'usr/local/bin/redis-server');
  files.folder('data', 0o755, ID);
  files.write('usr/local/bin/entrypoint', REDIS_ENTRYPOINT, 0o755);
  const config = { Entrypoint: ['entrypoint'], Cmd: ['redis-server'], WorkingDir: '/data', Volumes: { '/data': {} } };
  return { layer: files.layer(), config };
}

const NGINX_CONFIGURATION = `user nginx;
pid /run/nginx.pid;
error_log /var/log/nginx/error.log notice;
events {}
http {
  access_log /var/log/nginx/access.log;
  server { listen 80; listen [::]:80; root /usr/share/nginx/html; }
}
`;

function nginx(root) {
  const files = layerBuilder(root, 'nginx');
  files.program(NGINX, 'usr/sbin/nginx');
  files.folder('var/lib/nginx', 0o755, 0);
  files.link('var/log/nginx/access.log', '/dev/stdout');
  files.link('var/log/nginx/error.log', '/dev/stderr');
  files.write('etc/nginx/nginx.conf', NGINX_CONFIGURATION);
  files.write('usr/share/nginx/html/index.html', 'Welcome');
  files.write('entrypoint', '#!/bin/sh\nexec "$@"\n', 0o755);
  const config = { Entrypoint: ['/entrypoint'], Cmd: ['nginx', '-g', 'daemon off;'], StopSignal: 'SIGQUIT' };
  return { layer: files.layer(), config };
}

/** Pushes them as a mirror of Docker Hub would have them. `root` has the shell and its tools. */
export async function pushStandIns(registry, root, folder) {
  const base = layerOf(root);
  for (const [name, make] of Object.entries({ postgres, redis, nginx })) {
    const { layer, config } = make(join(folder, name));
    await registry.push(`library/${name}`, 'latest', imageOf([base, layer], config));
  }
}
