// A Compose project, deployed as it is.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { statusOf, urlsIn, writeFiles } from '../apps/support.js';
import { tgzOf } from '../support/archives.js';
import { sandbox } from '../support/cluster.js';
import { needPeer, PEERS_FOLDER } from '../support/peers.js';
import { BUSYBOX, file, imageOf, layerOf, startRegistry } from './images.js';
import { isolated } from './isolated.js';
import { sharedFolder } from './support.js';

const BUILDAH = join(PEERS_FOLDER, 'buildah/bin/buildah');

const PROJECT = {
  '.env': 'GREETING=hello\n',
  'password.txt': 'first\n',
  'site/index.html': 'site',
  'site/lib/local': 'installed on a laptop',
  'web.conf': 'conf',
  'docker/Dockerfile': 'FROM web\nCOPY . /seed',
  'docker/Dockerfile.dockerignore': 'notes',
  'seed/rows.sql': '',
  'seed/notes': '',
  'rows/old': 'a row from a laptop',
  'compose.yaml': `name: shop
services:
  web:
    image: web
    user: app
    command: sh -c 'httpd -p 81 -h /etc/web && exec httpd -f -p 80 -h /www'
    environment: { GREETING: '\${GREETING}' }
    ports: ['80:80', '18081:81', '127.0.0.1:18082:82']
    volumes: [./site:/www, /www/lib, ./web.conf:/etc/web/index.html:ro]
    tmpfs: /scratch:size=1m
    secrets: [password]
    stop_signal: SIGKILL
    depends_on: { seed: { condition: service_completed_successfully } }
  seed:
    build: { context: seed, dockerfile: ../docker/Dockerfile }
    command: sh -c '[ "$$(ls -A /seed)" = rows.sql ] && wget -O- http://database:5432/ready'
    depends_on: { db: { condition: service_healthy } }
  db:
    image: db
    container_name: database
    command: sh -c 'echo ready >/rows/ready; exec httpd -f -p $$(hostname -i):5432 -h /rows'
    healthcheck: { test: [CMD, wget, -O-, 'http://db:5432/ready'] }
    volumes: [./rows:/rows]
    stop_signal: SIGKILL
secrets:
  password: { file: password.txt }
`,
};

isolated(import.meta, () => {
  const { folder, root } = sharedFolder();

  test(
    'its services find their files and each other, keep their data, and go on under the manifest of skep init',
    { timeout: 300_000 },
    async (context) => {
      needPeer(context, existsSync(BUILDAH), 'run .ci/peers/buildah.sh');
      const registry = await startRegistry(join(folder, 'registry'));
      onTestFinished(registry.stop);
      await registry.push(
        'library/web',
        'latest',
        imageOf([layerOf(root), tgzOf([file('www/hidden'), file('www/lib/built')])]),
      );
      await registry.push('library/db', 'latest', imageOf([layerOf(root)], { Volumes: { '/rows': {} } }));
      const box = sandbox();
      const dev = await box.dev('--busybox', BUSYBOX, '--buildah', BUILDAH, '--default-registry', registry.host);
      onTestFinished(() => dev.stop());
      const cwd = join(box.folder, 'project');
      writeFiles({ folder: cwd }, PROJECT);
      const skep = async (...args) => {
        const result = await box.skep(args, { cwd });
        expect(result.code, result.stdout + result.stderr).toBe(0);
        return result;
      };
      const inside = async (name, script) => (await skep('exec', `shop/${name}`, '--', 'sh', '-c', script)).stdout;
      const get = async (url) => (await fetch(url)).text();

      const applied = await skep('apply');
      expect(applied.stdout).toMatch(/db: .\/rows becomes the volume dir-rows.*web: .\/site ships as a copy/s);
      expect(applied.stderr).toMatch(/compose.yaml:\d+: .*does not get what is in .\/rows/);
      expect([await get(urlsIn(applied)[0]), await get('http://127.0.0.1:18081')]).toEqual(['site', 'conf']);
      await expect(fetch('http://127.0.0.1:18082')).rejects.toThrow();
      const script =
        'touch /www/new /scratch/new; echo $GREETING $PORT /www/* /www/lib/* $(cat /run/secrets/password; stat -fc %T /scratch)';
      expect(await inside('web', script)).toBe('hello /www/index.html /www/lib /www/new /www/lib/built first tmpfs\n');
      await inside('db', 'echo kept >/rows/new');

      writeFiles(
        { folder: cwd },
        {
          'password.txt': 'second',
          'compose.override.yaml':
            'services:\n  db: { environment: [A=b], x-skep: { rollout: { watch: 0s } } }\n  web: { x-skep: { rollout: { watch: 0s } } }',
        },
      );
      await skep('apply');
      expect(await inside('web', 'cat /run/secrets/password; wget -qO- http://db:5432/new; ls /www')).toBe(
        'secondkept\nindex.html\nlib\n',
      );
      expect((await statusOf(box)).revisions).toHaveLength(2);

      await skep('init');
      expect([existsSync(join(cwd, '.skepignore')), readFileSync(join(cwd, 'skep.yaml'), 'utf8')]).toEqual([
        true,
        expect.stringContaining('dir-rows: /rows'),
      ]);
      expect((await skep('plan')).stdout).toBe('Nothing would change in shop\n');
    },
  );
});
