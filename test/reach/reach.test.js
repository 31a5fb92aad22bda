// forward, cp, run -i, the filters of logs and completion, on plain processes in one cluster.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { apply, writeFiles } from '../apps/support.js';
import { sandbox, SKEP } from '../support/cluster.js';
import { findOnPath, needPeer } from '../support/peers.js';
import { programs, sharedPostgres } from '../support/postgres.js';
import { exchange, forward } from './support.js';

const SECRET = 'hunter2-is-long';
/** `h` hashes all that follows and answers after its end; `f` floods, and notes how much it could write. */
const SERVER = `require('net').createServer({ allowHalfOpen: true }, (socket) => socket.on('error', () => {}).once('readable', async () => {
  if (String(socket.read(1)) === 'h') return socket.pipe(require('crypto').createHash('sha256').setEncoding('hex')).pipe(socket);
  for (let sent = 1; sent <= 300; sent++) {
    await new Promise((resolve) => socket.write(Buffer.alloc(2 ** 20), resolve));
    require('fs').writeFileSync(process.env.SENT, String(sent));
  }
})).listen(process.env.PORT, '127.0.0.1')`;
const TALK = `echo "key $KEY one"; printf 'split hunter2-'; sleep 0.3; echo 'is-long two'; sleep 0.3; echo three; exec sleep 3600`;

const box = sandbox(afterAll);
const postgres = sharedPostgres(afterAll);
const inBox = (...path) => join(box.folder, ...path);
const stdoutOf = async (...words) => (await box.skep(words)).stdout;
let dev;
beforeAll(async () => {
  dev = await box.dev();
  await box.skep(['secret', 'set', 'shop/key'], { input: SECRET });
  const web = { command: [process.execPath, '-e', SERVER], port: 8080, env: { SENT: join(box.scratch(), 'sent') } };
  const talker = { command: TALK, env: { KEY: '${{ secrets.key }}' } };
  expect(await apply(box, { services: { web, talker } })).toMatchObject({ code: 0 });
});

describe('forward', () => {
  test('carries half-closed connections side by side, and is on the timeline once', async () => {
    const { port } = await forward(box, 'shop/web', 8080);
    const bodies = [0, 10, 5e6, 5e6].map((size) => randomBytes(size));
    const answers = await Promise.all(bodies.map((body) => exchange(port, Buffer.concat([Buffer.from('h'), body]))));
    expect(answers.map(String)).toEqual(bodies.map((body) => createHash('sha256').update(body).digest('hex')));
    expect((await stdoutOf('events', 'shop')).match(/forwarded port 8080/g)).toHaveLength(1);
  });

  test('holds the instance to the pace of a client that does not read', async () => {
    const socket = connect((await forward(box, 'shop/web', 8080)).port, '127.0.0.1');
    onTestFinished(() => socket.destroy());
    socket.write('f');
    const sent = () => Number(fs.readFileSync(inBox('scratch/sent'), 'utf8'));
    let last;
    await expect.poll(() => last === (last = sent()), { interval: 500 }).toBe(true);
    expect(last).toBeLessThan(100);
    socket.resume();
    await expect.poll(sent).toBeGreaterThan(last + 10);
  });

  test("refuses a port that is not the instance's own, though the machine has it", async () => {
    const { port } = new URL(dev.url);
    const refused = await box.skep(['forward', 'shop/web', `0:${port}`]);
    expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining(`on port ${port}, only on 8080`)]);
    expect((await box.skep(['forward', 'shop/web', `${port}:8080`])).stderr).toContain('it is in use');
    expect((await box.skep(['forward', 'shop/web/3', '8080'])).stderr).toContain('no running instance 3');
  });

  test('carries psql, pg_dump and pg_restore', async (context) => {
    const source = await (await postgres(context)).database();
    const run = async (program, ...args) => (await promisify(execFile)(join(programs, program), args)).stdout;
    await run('psql', source, '-c', 'CREATE TABLE t AS SELECT n, md5(n::text) FROM generate_series(1, 100000) n');
    await run('pg_dump', '-Fc', '-f', inBox('dump'), source);
    const command = `${programs}/initdb -N -A trust -U skep data && exec ${programs}/postgres -D data -h 127.0.0.1 -k . -p $PORT`;
    const db = { command, port: 5432, env: { LC_ALL: 'C' }, ...(process.getuid() === 0 && { user: 'nobody' }) };
    await apply(box, { app: 'data', services: { db } });
    const url = `postgres://skep@127.0.0.1:${(await forward(box, 'data', 5432)).port}/postgres`;
    await expect.poll(() => run('psql', url, '-Atc', 'SELECT 1')).toBe('1\n');
    await run('pg_restore', '-j', '2', '-d', url, inBox('dump'));
    const sum = ['-Atc', 'SELECT count(*), md5(string_agg(md5, $$$$ ORDER BY n)) FROM t'];
    expect(await run('psql', url, ...sum)).toBe(await run('psql', source, ...sum));
  });
});

describe('cp', () => {
  const listing = (folder) =>
    execFileSync(
      'sh',
      ['-c', 'find . -printf "%p %y %m %l\\n" | sort; find . -type f | sort | xargs -d "\\n" md5sum'],
      { cwd: inBox(folder) },
    ).toString();

  test('a folder goes in and comes out with its modes, links and odd names', async () => {
    writeFiles(box, {
      'tree/run.sh': 'x',
      'tree/@a b/-ü': 'y',
      [`tree/${'n'.repeat(150)}`]: '',
      'tree/big': randomBytes(3e6),
    });
    for (const [path, mode] of Object.entries({ 'run.sh': 0o751, big: 0o444, '@a b': 0o750 }))
      fs.chmodSync(inBox('tree', path), mode);
    fs.symlinkSync('/etc/passwd', inBox('tree/link'));
    fs.linkSync(inBox('tree/run.sh'), inBox('tree/again.sh'));
    expect(await box.skep(['cp', 'tree', 'shop/web:renamed'])).toMatchObject({ code: 0, stderr: '' });
    expect(await box.skep(['cp', 'shop/web/0:renamed', 'back'])).toMatchObject({ code: 0, stderr: '' });
    expect(listing('back')).toBe(listing('tree'));
    await box.skep(['cp', 'tree/.', 'shop/web:']);
    await box.skep(['cp', 'shop/web:@a b/.', 'back']);
    expect(fs.readFileSync(inBox('back/-ü'), 'utf8')).toBe('y');
    expect(await stdoutOf('events', 'shop')).toContain('copied files to renamed');
  });

  test('a link that an earlier copy brought is replaced, not followed', async () => {
    const [outside, into] = [box.scratch('outside'), box.scratch('into')];
    await box.skep([
      'exec',
      'shop/web',
      '--',
      'sh',
      '-c',
      `mkdir -p a b/sub; ln -s ${outside} a/sub; echo x >b/sub/file`,
    ]);
    for (const folder of ['a', 'b']) expect((await box.skep(['cp', `shop/web:${folder}/.`, into])).code).toBe(0);
    expect([outside, into, join(into, 'sub')].map((folder) => fs.readdirSync(folder))).toEqual([[], ['sub'], ['file']]);
  });

  test("a folder goes into a plain process's volume, and leaves it one", async () => {
    await apply(box, { app: 'store', services: { db: { command: 'exec sleep 3600', volumes: { data: 'data' } } } });
    writeFiles(box, { 'data/seed': 'rows' });
    await box.skep(['cp', 'data', 'store:']);
    expect(await stdoutOf('exec', 'store', '--', 'sh', '-c', '[ -L data ] && cat data/seed')).toBe('rows');
  });

  test('a folder with a name that cannot be read is refused before anything is written', async () => {
    writeFiles(box, { 'old/a': 'a' });
    fs.writeFileSync(Buffer.concat([Buffer.from(inBox('old/')), Buffer.from('café', 'latin1')]), 'b');
    const { code, stderr } = await box.skep(['cp', 'old', 'shop/web:']);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/cannot read old.caf.: its name is not UTF-8/)]);
    expect(await stdoutOf('exec', 'shop/web', '--', 'ls')).not.toContain('old');
  });

  test('a name that is not UTF-8 comes out with a warning, and never over another', async () => {
    const write = (name) => box.skep(['exec', 'shop/web', '--', 'sh', '-c', `mkdir -p l; echo >l/$(printf '${name}')`]);
    await write('a\\351');
    expect(await box.skep(['cp', 'shop/web:l', 'one'])).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('not UTF-8'),
    });
    await write('a\\350');
    expect(await box.skep(['cp', 'shop/web:l', 'two'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('not UTF-8'),
    });
    expect(fs.existsSync(inBox('two'))).toBe(false);
  });

  test.each([
    [['shop/web:run.sh', '-'], /skep exec shop\/web -- cat/],
    [['-', 'shop/web:x'], /skep exec shop\/web -- /],
    [['shop/web:nothing', 'x'], /nothing does not exist/],
    [['skep.yaml', 'shop/web:no/where/'], /the folder no\/where does not exist/],
    [['scratch', 'shop/web:run.sh'], /cannot replace the file/],
    [['nothing', 'shop/web:'], /cannot read nothing/],
    [['a', 'b'], /APP\/SERVICE:PATH/],
  ])('cp %j fails', async (words, message) => {
    const { code, stderr } = await box.skep(['cp', ...words]);
    expect([code > 0, stderr]).toEqual([true, expect.stringMatching(message)]);
    expect(fs.readdirSync(box.folder).filter((name) => name.startsWith('.skep-cp'))).toEqual([]);
  });
});

describe('run -i', () => {
  const inShell = (script) => promisify(execFile)('sh', ['-c', script, process.execPath, SKEP], { env: box.env });

  test('passes input byte for byte, and gives the status', async () => {
    const input = randomBytes(3e6);
    const script = 'sha256sum; echo $KEY >&2; exit 3';
    expect(await box.skep(['run', '-i', 'shop/talker', '--', 'sh', '-c', script], { input })).toMatchObject({
      code: 3,
      stdout: `${createHash('sha256').update(input).digest('hex')}  -\n`,
      stderr: `${SECRET}\n`,
    });
    expect((await box.skep(['run', '-i', '--', 'head', '-c', '1'], { input })).code).toBe(0);
    expect(await box.skep(['run', '-i', '--', 'no-such'])).toMatchObject({ code: 127, stderr: /no-such/ });
    expect((await inShell('echo lost | "$0" "$1" run -- cat')).stderr).toContain('-i passes it on');
  });

  test("takes docker's -it, and so does exec", async () => {
    expect(await box.skep(['exec', '-i', 'shop/web', '--', 'cat'], { input: 'a' })).toMatchObject({ stdout: 'a' });
    expect(await stdoutOf('exec', '-it', 'shop/web', '--', 'tty')).toContain('/dev/pts');
    expect(await box.skep(['run', '-it', '--', 'cat'], { input: 'a' })).toMatchObject({ code: 0, stdout: 'a' });
  });

  test('gives a terminal if there is one', async () => {
    const command = `stty rows 31 cols 97; ${process.execPath} ${SKEP} run -i -- sh -c 'stty size; read x; echo got $x; exit 5'`;
    const child = spawn('script', ['-qec', command, '/dev/null'], { env: box.env });
    onTestFinished(() => child.kill());
    let seen = '';
    child.stdout.on('data', (data) => (seen += data));
    await expect.poll(() => seen).toContain('31 97');
    child.stdin.write('this\r');
    expect([(await once(child, 'close'))[0], seen]).toEqual([5, expect.stringContaining('got this')]);
  });

  test('ends with its caller', async () => {
    const child = spawn(process.execPath, [SKEP, 'run', '-i', '--', 'sh', '-c', 'echo $$; exec cat'], { env: box.env });
    const pid = Number((await once(child.stdout, 'data'))[0]);
    child.kill('SIGKILL');
    await expect.poll(() => fs.existsSync(`/proc/${pid}`)).toBe(false);
  });
});

describe('logs', () => {
  const logs = (...flags) => stdoutOf('logs', 'shop/talker', ...flags);

  test('masks secrets, and filters by text and time', async () => {
    await expect.poll(logs).toBe('key [secret] one\nsplit [secret] two\nthree\n');
    expect(await logs('--grep', 'T', '--tail', '2')).toBe('split [secret] two\nthree\n');
    expect(await logs('--grep', 'hunter')).toBe('');
    expect(await logs('--grep', 'talker')).toBe('');
    const entries = (await logs('--json'))
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const { time } = entries.find(({ text }) => text.includes('two'));
    expect(await logs('--since', time, '--until', time)).toBe('[secret] two\n');
    expect(await logs('--until', time, '--tail', '1')).toBe('split [secret] two\n');
    expect(await logs('--since', '1h', '--until', '30m')).toBe('');
  });

  test('a follower is filtered too, and an attached run is not masked', async () => {
    const follower = box.start(['logs', 'shop', '-f', '--grep', 'key']);
    await expect.poll(() => follower.output.stdout).toBe('key [secret] one\n');
    expect(await stdoutOf('run', 'shop/talker', '--', 'sh', '-c', 'echo no; echo key $KEY')).toBe(
      `no\nkey ${SECRET}\n`,
    );
    await expect.poll(() => follower.output.stdout).toBe('key [secret] one\nkey [secret]\n');
    await follower.stop();
  });
});

describe('completion', () => {
  const SHELLS = {
    bash: ['bash --norc -i', 'source <(skep completion bash)'],
    zsh: ['zsh -f -i', 'autoload compinit; compinit -u -D; source <(skep completion zsh)'],
    fish: ['fish --no-config --private -i', 'skep completion fish | source'],
  };
  const CASES = {
    'forw\t': 'forward',
    'secret imp\t': 'secret import',
    'logs --gr\t': 'logs --grep',
    'scale shop/w\t': 'scale shop/web',
    'events --level=pro\t': 'events --level=problem',
    'cp skep.ya\tshop/w\t/x': 'cp skep.yaml shop/web:/x',
  };

  test.for(Object.keys(SHELLS))(
    '%s completes commands, flags, names and files at a real prompt',
    async (shell, context) => {
      needPeer(context, findOnPath(shell), `Debian's ${shell} (.ci/peers/shells.sh)`);
      const [bin, typed] = [box.scratch('bin'), inBox(`typed-${shell}`)];
      const real = `case $1 in completion|__complete) exec ${process.execPath} ${SKEP} "$@";; esac`;
      fs.writeFileSync(join(bin, 'skep'), `#!/bin/sh\n${real}\necho "$*" >>${typed}\n`, { mode: 0o755 });
      const env = { ...box.env, PATH: `${bin}:${box.env.PATH}`, HOME: box.scratch('home'), TERM: 'xterm' };
      const child = spawn('script', ['-qec', SHELLS[shell][0], '/dev/null'], {
        env,
        cwd: box.folder,
        stdio: ['pipe', 'ignore', 'ignore'],
      });
      onTestFinished(() => child.kill('SIGKILL'));
      child.stdin.write(`${SHELLS[shell][1]}; skep ready\r`);
      const last = () => fs.readFileSync(typed, 'utf8').trimEnd().split('\n').at(-1);
      await expect.poll(last).toBe('ready');
      for (const [keys, line] of Object.entries(CASES)) {
        child.stdin.write(`skep ${keys}\r`);
        await expect.poll(last).toBe(line);
      }
    },
  );
});
