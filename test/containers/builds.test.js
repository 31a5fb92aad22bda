// Dockerfiles and commands, built by real cells with buildah and runc.
import { existsSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { writeFiles } from '../apps/support.js';
import { sandbox } from '../support/cluster.js';
import { needPeer, PEERS_FOLDER } from '../support/peers.js';
import { BUSYBOX, imageOf, layerOf, startRegistry } from './images.js';
import { isolated } from './isolated.js';
import { sharedFolder, system } from './support.js';

const BUILDAH = join(PEERS_FOLDER, 'buildah/bin/buildah');
const DEBIAN_BUILDAH = join(PEERS_FOLDER, 'debian-buildah/usr/bin/buildah');
const SLOW = { timeout: 120_000 };
const PATIENTLY = { timeout: 40_000 };
const QUICK = { memory: '32MB', rollout: { watch: 0 }, stop: { signal: 'SIGKILL' } };
const web = { source: '.', build: { dockerfile: 'Dockerfile' }, port: 80, ...QUICK };
const site = (text) => `FROM base
RUN head -c 300000 /dev/urandom >/dependencies
RUN mkdir /www && echo ${text} >/www/index.html && cat /proc/sys/kernel/random/uuid >/www/made
CMD ["httpd", "-f", "-p", "80", "-h", "/www"]
`;

const filesIn = (...path) => (existsSync(join(...path)) ? readdirSync(join(...path)) : []);

isolated(import.meta, () => {
  const { folder, root } = sharedFolder();
  const box = sandbox(null);
  const cells = {};
  let registry, server;
  const dockerConfig = join(folder, 'config.json');
  const startCell = (id, ...flags) =>
    box.cell(server, id, '--busybox', BUSYBOX, '--default-registry', registry.host, '--label', `name=${id}`, ...flags);
  beforeAll(async () => {
    writeFileSync(dockerConfig, '{}');
    box.env.SKEP_DOCKER_CONFIG = dockerConfig;
    registry = await startRegistry(join(folder, 'registry'));
    await registry.push('library/base', 'latest', imageOf([layerOf(root)], { Env: ['PATH=/bin'] }));
    server = await box.server();
    box.env.SKEP_SERVER = server.url;
    [cells.a, cells.b] = await Promise.all([startCell('a', '--buildah', BUILDAH), startCell('b')]);
  });
  afterAll(async () => (registry.stop(), await box.close()));

  async function api(path, method = 'GET', body = undefined) {
    const headers = { 'content-type': 'application/json' };
    return (await fetch(`${server.url}/api/v1${path}`, { method, headers, body: body && JSON.stringify(body) })).json();
  }

  /** An app in a folder of its own, which is removed when the test ends. */
  function project(context, app) {
    needPeer(context, existsSync(BUILDAH), 'run .ci/peers/buildah.sh');
    const cwd = join(box.folder, 'projects', app);
    const status = () => api(`/apps/${app}`);
    const remove = async () => {
      await api(`/apps/${app}`, 'DELETE');
      await expect.poll(async () => (await status()).revisions, PATIENTLY).toBeUndefined();
    };
    onTestFinished(remove);
    async function attempt(fields, files, ...flags) {
      writeFiles({ folder: cwd }, { ...files, 'skep.yaml': JSON.stringify({ app, ...fields }) });
      const { code, stdout, stderr } = await box.skep(['apply', ...flags], { cwd });
      return { code, said: stdout + stderr };
    }
    async function apply(...args) {
      const { code, said } = await attempt(...args);
      expect(code, said).toBe(0);
      return said;
    }
    const inside = async (script, name = 'web') =>
      (await box.skep(['exec', `${app}/${name}`, '--', 'sh', '-c', script])).stdout;
    const builds = async () => (await status()).revisions.at(-1).builds;
    return { cwd, status, remove, attempt, apply, inside, builds };
  }

  test(
    'stages, here-documents, mounts and .dockerignore work, and equal inputs are built once',
    SLOW,
    async (context) => {
      const shop = project(context, 'shop');
      const files = {
        '.dockerignore': '*.log\r\n',
        'notes.log': 'left out',
        'index.html': 'one',
        Dockerfile: `\ufeff# syntax=docker/dockerfile:1
ARG BASE=base
FROM \${BASE}:latest AS compile
ARG COLOUR
COPY . /src
RUN --mount=type=cache,target=/cache --mount=type=secret,id=token <<END
echo compiling in $COLOUR
echo x >>/cache/count
cp /cache/count /src/count
wc -c </run/secrets/token >/src/token-length
END
FROM absent AS unused
FROM base AS run
COPY --from=compile --chown=app /src /www
COPY <<END /www/note
a here-document
END
USER app
ENV FROM_IMAGE=yes
CMD ["httpd", "-f", "-p", "80", "-h", "/www"]
FROM absent
`,
      };
      const build = {
        ...web.build,
        target: 'run',
        args: { COLOUR: 'red' },
        secrets: { token: '${{ secrets.token }}' },
      };
      const fields = (env) => ({
        services: {
          web: { ...web, build, env, after: ['migrate'] },
          worker: { source: '.', build, command: 'exec sleep 600', ...QUICK },
        },
        jobs: { migrate: { source: '.', build, command: 'cat /www/note' } },
      });
      await box.skep(['secret', 'set', 'shop/token'], { input: 'sesame' });
      const said = await shop.apply(fields({ A: '1' }), files);
      expect(said.match(/Building .*/g)).toEqual(['Building web, worker, migrate on a']);
      expect(said).toMatch(/\| compiling in red/);
      expect(
        await shop.inside('cd /www; echo $(id -un) $FROM_IMAGE $(cat note token-length) *.log /run/secrets/*'),
      ).toBe('app yes a here-document 6 *.log /run/secrets/*\n');
      const [{ id, run }] = await shop.builds();
      expect((await box.skep(['logs', 'shop/web'])).stdout).toContain('compiling in red');
      expect(system('sh', '-c', `grep -rl sesame ${cells.a.dataDir}/builds || true`)).toBe('');

      expect(await shop.apply(fields({ A: '2' }))).not.toContain('Building');
      expect(await shop.builds()).toMatchObject([{ id, run }]);

      await shop.apply(fields({ A: '2' }), { 'index.html': 'two' });
      expect(await shop.inside('cat /www/index.html /www/count')).toBe('twox\nx\n');
      expect((await box.skep(['rollback', 'shop'])).code).toBe(0);
      expect([await shop.inside('cat /www/index.html'), await shop.builds()]).toMatchObject(['one', [{ id, run }]]);

      const other = project(context, 'other');
      await box.skep(['secret', 'set', 'other/token'], { input: 'sesame' });
      expect(await other.apply({ services: { web: { ...web, build } } }, files)).not.toContain('(cached)');
      expect(await other.inside('cat /www/count')).toBe('x\n');
    },
  );

  test('a step sees what it mounts as it is now, and what a step deletes is gone', SLOW, async (context) => {
    const app = project(context, 'mounts');
    const long = `/${'long'.repeat(30)}`;
    const Dockerfile = `FROM base AS stage
COPY main /main
FROM base
RUN mkdir ${long} && touch ${long}/a ${long}/b ${long}/kept
RUN rm /bin/vi /bin/wc ${long}/a ${long}/b
RUN --mount=type=bind,source=lock,target=/lock cp /lock /a
RUN --mount=target=/source cp /source/main /b
RUN --mount=from=stage,target=/stage cp /stage/main /c
`;
    async function built(files) {
      const command = `cat /a /b /c; ls /bin/vi /bin/wc ${long} 2>/dev/null; true`;
      const said = await app.apply({ jobs: { show: { source: '.', build: web.build, command } } }, files);
      return [(await box.skep(['run', 'mounts/show'])).stdout, /cp \/lock \/a\n( {2}the.*\n)?.*\(cached\)/.test(said)];
    }
    expect(await built({ Dockerfile, lock: '1', main: '1' })).toEqual([`111${long}:\nkept\n`, false]);
    expect(await built({ main: '2' })).toEqual([`122${long}:\nkept\n`, true]);
    expect(await built({ lock: '3' })).toEqual([`322${long}:\nkept\n`, false]);
  });

  test('a build that fails, overruns or is cancelled fails the deploy, and stops nothing', SLOW, async (context) => {
    const app = project(context, 'failing');
    // With a volume, the old instance stops before the new one starts.
    const db = { ...web, volumes: { data: '/data' } };
    await app.apply({ services: { web: db } }, { Dockerfile: site('first') });
    const instances = async () => (await app.status()).services[0].instances.map(({ instanceGuid }) => instanceGuid);
    const before = await instances();
    const failure = async (line, build) => {
      const fields = { services: { web: { ...db, build: { ...web.build, ...build } } } };
      const { code, said } = await app.attempt(fields, { Dockerfile: `FROM base\n${line}\n` });
      expect(code, said).toBe(1);
      return said;
    };
    expect(await failure('RUN echo no such $((6 * 7)) >&2; exit 3')).toMatch(/build of web failed.*no such 42/s);
    expect(await failure('COPY --from=absent /a /a')).toContain('cannot pull absent');
    expect(await failure('COPY .env /')).toMatch(/line 2 of the Dockerfile copies \.env, .*never uploads \.env/);
    expect(await failure('RUN sleep 600', { timeout: '1s' })).toMatch(/build of web failed: .*1s/);
    expect(await failure('RUN tail /dev/zero', { memory: '128MB' })).toMatch(/build of web failed: .*memory/);
    writeFiles({ folder: app.cwd }, { Dockerfile: 'FROM base\nRUN sleep 601\n' });
    const interrupted = box.start(['apply'], { cwd: app.cwd });
    await expect.poll(() => interrupted.output.stdout, PATIENTLY).toContain('Building');
    expect(await interrupted.stop('SIGINT')).toMatchObject({
      signal: 'SIGINT',
      stderr: expect.stringMatching(/deploy goes on.*skep build cancel failing/),
    });
    const cancelled = failure('RUN sleep 601');
    await expect.poll(async () => (await app.status()).revisions.at(-2).state, PATIENTLY).toBe('superseded');
    await expect.poll(() => system('ps', '-eo', 'args'), PATIENTLY).toMatch(/^sleep 601/m);
    expect((await box.skep(['build', 'cancel', 'failing', '--yes'])).stdout).toBe('Cancelled 1 build of failing\n');
    expect(await cancelled).toContain('the build of web was cancelled');
    await expect.poll(() => system('ps', '-eo', 'args'), PATIENTLY).not.toMatch(/^sleep 601/m);
    expect(await instances()).toEqual(before);
    await app.apply({ services: { web: db } }, { Dockerfile: site('second') });
    expect(await app.inside('cat /www/index.html')).toBe('second\n');
  });

  test("buildah itself sees none of the cell's files, and keeps to the egress rules", SLOW, async (context) => {
    const app = project(context, 'confined');
    const attempt = (Dockerfile, build) =>
      app.attempt(
        { jobs: { show: { source: '.', build: { ...web.build, ...build }, command: 'true' } } },
        { Dockerfile },
      );
    const kept = join(box.scratch(), 'kept');
    writeFileSync(kept, 'FROM base\n');
    for (const transport of ['oci:', 'dir:', 'docker-archive:', 'oci-archive:']) {
      expect((await attempt(`FROM ${transport}${box.scratch()}\n`)).said).toContain('neither an earlier stage nor');
    }
    symlinkSync(kept, join(app.cwd, 'link'));
    expect((await attempt('FROM base\nCOPY link /copy\nRUN cat /copy\n')).code).toBe(1);
    expect((await attempt('', { dockerfile: 'link' })).code).toBe(1);
    rmSync(join(app.cwd, 'link'));

    const asked = [];
    const mock = createServer((request, response) => (asked.push(request.url), response.end('from the mock')));
    onTestFinished(() => void mock.close());
    system('ip', 'address', 'add', '198.51.100.7/32', 'dev', 'lo');
    await new Promise((resolve) => mock.listen(8099, '0.0.0.0', resolve));
    const add = (host, path) => `FROM base\nADD http://${host}:8099/${path} /added\nRUN cat /added\n`;
    const short = { timeout: '4s' };
    expect((await attempt(add('127.0.0.1', 'loopback'), short)).code).toBe(1);
    expect((await attempt(add('198.51.100.7', 'denied'), { ...short, egress: [] })).code).toBe(1);
    const allowed = await attempt(add('198.51.100.7', 'allowed'), { egress: [{ to: '198.51.100.7', ports: [8099] }] });
    expect([allowed.said, asked]).toEqual([expect.stringContaining('| from the mock'), ['/allowed']]);
  });

  test('a command runs once on its image, and instances on any cell get its folder', SLOW, async (context) => {
    const app = project(context, 'command');
    const build = {
      run: 'cat /proc/sys/kernel/random/uuid >made; ln -s made link; echo hidden >.dot; echo $A >arg',
      args: { A: 'b' },
    };
    const service = (name) => ({
      ...{ source: '.', image: 'base', user: 'app', build, command: 'exec sleep 600', ...QUICK },
      placement: { labels: { name } },
    });
    await app.apply({ services: { web: service('a'), worker: service('b') } }, { 'main.txt': 'main' });
    const script = 'touch new && cat main.txt arg .dot link';
    expect(await app.inside(script)).toMatch(/^mainb\nhidden\n[\w-]{36}\n$/);
    expect(await app.inside(script, 'worker')).toBe(await app.inside(script));
  });

  test('with images.registry, the image goes there and not to the server', SLOW, async (context) => {
    const app = project(context, 'pushed');
    await box.skep(['settings', 'set', 'images.registry', `${registry.host}/team`]);
    onTestFinished(() => box.skep(['settings', 'unset', 'images.registry']));
    await app.apply({ services: { web: { ...web, instances: 2 } } }, { Dockerfile: site('pushed') });
    const [{ id, digest, repository }] = await app.builds();
    const { tags } = await (await fetch(`http://${registry.host}/v2/team/pushed/tags/list`)).json();
    expect([repository, tags]).toEqual([`${registry.host}/team/pushed`, [`build-${id}`]]);
    expect(filesIn(server.dataDir, 'builds')).not.toContain(digest.slice(7));
    expect((await app.status()).services[0].instances.map(({ cellId }) => cellId).sort()).toEqual(['a', 'b']);
    expect(await app.inside('cat /www/index.html')).toBe('pushed\n');
  });

  test('a base image and images.registry may need a login', SLOW, async (context) => {
    const app = project(context, 'login');
    const path = join(folder, 'htpasswd');
    writeFileSync(path, `me:${system('perl', '-e', `print crypt('right', '$2b$04$${'a'.repeat(21)}u')`)}\n`);
    const guarded = await startRegistry(join(folder, 'registry'), { auth: { htpasswd: { realm: 'tests', path } } });
    onTestFinished(guarded.stop);
    const attempt = async (text, password) => {
      const credentials = password && { image_credentials: { username: 'me', password } };
      const Dockerfile = `FROM base\n${site(text).replace('base', `${guarded.host}/library/base`)}COPY --from=0 /etc /e\n`;
      return (await app.attempt({ services: { web: { ...web, ...credentials } } }, { Dockerfile })).said;
    };
    await box.skep(['secret', 'set', 'login/registry'], { input: 'right' });
    expect(await attempt('one', '${{ secrets.registry }}')).toContain('is live');
    expect(await attempt('two', 'wrong')).toMatch(/cannot pull .* refused the credentials/);
    expect(await attempt('two')).toMatch(/cannot pull .* wants credentials/);

    await box.skep(['settings', 'set', 'images.registry', `${guarded.host}/team`]);
    onTestFinished(() => box.skep(['settings', 'unset', 'images.registry']));
    expect(await attempt('two', 'right')).toMatch(/cannot push to .* wants credentials.*--docker-config/);
    writeFileSync(dockerConfig, JSON.stringify({ auths: { [guarded.host]: { auth: btoa('me:right') } } }));
    onTestFinished(() => writeFileSync(dockerConfig, '{}'));
    expect(await attempt('two')).toContain('is live');
    // A login for the base image is not one for the result.
    const Dockerfile = site('three');
    await app.apply(
      { services: { web: { ...web, image_credentials: { username: 'a', password: 'b' } } } },
      { Dockerfile },
    );
    expect(await app.inside('cat /www/index.html')).toBe('three\n');
  });

  test(
    'cells fetch the layers that they lack, lost copies come back, and the space is given back',
    SLOW,
    async (context) => {
      const app = project(context, 'spread');
      const fields = (instances) => ({ services: { web: { ...web, instances } } });
      await app.apply(fields(2), { Dockerfile: site('one') });
      expect(await app.apply(fields(2), { Dockerfile: site('two') })).toContain('(cached)');
      const { stdout, stderr } = await box.skep(['logs', 'spread/web']);
      const fetched = (stdout + stderr).match(/(?<=Fetched its build \().*(?=\))/g);
      expect(fetched).toEqual([expect.stringMatching(/^\d{3}\S* ?K|M/i), expect.stringMatching(/^\d(\.\d)? ?K/i)]);

      const [{ digest, run }] = await app.builds();
      const onServer = () => filesIn(server.dataDir, 'builds');
      const forget = async (daemon, path) => {
        await daemon.stop();
        rmSync(join(daemon.dataDir, path), { recursive: true });
      };
      await forget(server, 'builds');
      server = await server.restart();
      await expect.poll(onServer, PATIENTLY).toContain(digest.slice(7));
      expect(await app.builds()).toMatchObject([{ digest, run }]);

      await app.apply(fields(0));
      await Promise.all([forget(server, 'builds'), forget(cells.a, 'builds'), forget(cells.b, 'builds')]);
      server = await server.restart();
      [cells.a, cells.b] = await Promise.all([cells.a.restart(), cells.b.restart()]);
      const said = await app.apply(fields(1));
      expect(said).toContain('again, since no copy of the last build is left');
      expect(await app.inside('cat /www/index.html')).toBe('two\n');

      await app.remove();
      const kinds = ['blobs', 'caches', 'jobs', 'held'];
      const onCells = () =>
        ['a', 'b'].flatMap((id) => kinds.flatMap((kind) => filesIn(cells[id].dataDir, 'builds', kind)));
      await expect.poll(() => [...onServer(), ...onCells()], PATIENTLY).toEqual([]);
    },
  );

  test("Debian 12's buildah builds stages and mounts, and says what here-documents need", SLOW, async (context) => {
    needPeer(context, existsSync(DEBIAN_BUILDAH), 'run .ci/peers/buildah.sh');
    const app = project(context, 'debian');
    await startCell('old', '--buildah', DEBIAN_BUILDAH);
    const build = { ...web.build, secrets: { token: 'sesame' } };
    const fields = { jobs: { show: { source: '.', build, placement: { labels: { name: 'old' } } } } };
    const Dockerfile = `FROM base AS first
RUN --mount=type=cache,target=/c --mount=type=secret,id=token --mount=type=bind,source=lock,target=/lock \\
  cat /lock /run/secrets/token >>/c/all && cp /c/all /all
FROM base
COPY --from=first /all /all
CMD ["cat", "/all"]
`;
    await app.apply(fields, { Dockerfile, lock: '1' });
    await app.apply(fields, { lock: '2' });
    expect((await box.skep(['run', 'debian/show'])).stdout).toBe('1sesame2sesame');
    const { said } = await app.attempt(fields, { Dockerfile: 'FROM base\nRUN <<END\ntrue\nEND\n' });
    expect(said).toMatch(/here-documents needs buildah 1.33 or later, and this cell has 1.28.*--buildah/);
  });
});
