// A database URL means to skep what it means to psql: both connect or neither does, and with TLS or without alike.
import { execFile, execFileSync } from 'node:child_process';
import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { Primary } from '../../src/store/postgres/primary.js';
import { freePort, rawBackend } from '../router/support.js';
import { sandbox } from '../support/cluster.js';
import { needPeer, PEERS_FOLDER } from '../support/peers.js';
import { query, sharedPostgres, startPostgres, writeKeyFile } from '../support/postgres.js';

const PSQL = join(PEERS_FOLDER, 'psql/bin/psql');
const ENCRYPTION = `SELECT CASE WHEN ssl THEN 'tls' ELSE 'plain' END AS how FROM pg_stat_ssl
  WHERE pid = pg_backend_pid() AND NOT pg_is_in_recovery()`;

/** Each user's name says how the server lets it in. `odd` has a password that needs care. */
const ACCESS = `local all all trust
host all,replication skep 127.0.0.1/32 trust
hostssl all tls,odd 127.0.0.1/32 scram-sha-256
hostnossl all plain 127.0.0.1/32 scram-sha-256
host all either 127.0.0.1/32 scram-sha-256
hostssl all cleartext 127.0.0.1/32 password
hostssl all bearer 127.0.0.1/32 cert
`;

function makeCertificates(folder) {
  const openssl = (line) => execFileSync('openssl', line.split(' '), { cwd: folder, stdio: 'pipe' });
  const make = (name, more) =>
    openssl(
      `req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout ${name}.key -out ${name}.crt ${more}`,
    );
  const byCa = '-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE';
  make('ca', '-subj /CN=ca');
  make('other', '-subj /CN=other');
  make('server', `-subj /CN=db ${byCa} -addext subjectAltName=DNS:localhost,DNS:db.test,DNS:127.0.0.9`);
  make('bearer', `-subj /CN=bearer ${byCa}`);
  openssl('pkey -in bearer.key -aes256 -passout pass:word -out locked.key');
  chmodSync(join(folder, 'locked.key'), 0o600);
}

/** A primary with TLS by a private CA, and a replica of it without TLS. */
async function startHost() {
  const folder = mkdtempSync(join(tmpdir(), 'skep-urls-'));
  makeCertificates(folder);
  const files = Object.fromEntries(
    ['ca.crt', 'server.crt', 'server.key'].map((name) => [name, readFileSync(join(folder, name))]),
  );
  const settings = { 'pg_hba.conf': ACCESS, 'postgresql.auto.conf': "ssl = on\nssl_ca_file = 'ca.crt'\n" };
  const primary = await startPostgres({ files: { ...files, ...settings } });
  const passwords = { tls: 'pw', plain: 'pw', either: 'pw', cleartext: 'pw', bearer: 'pw', odd: 'a+b#c?d:e@f/ü' };
  const users = Object.entries(passwords).map(([name, word]) => `CREATE USER ${name} SUPERUSER PASSWORD '${word}';`);
  await query(primary.urlOf('postgres'), users.join(''));
  const replica = await startPostgres({ replicaOf: primary, files: { 'postgresql.auto.conf': '' } });

  for (const home of ['empty', 'trusting', 'mistaken'])
    mkdirSync(join(folder, home, '.postgresql'), { recursive: true });
  const own = { 'ca.crt': 'root.crt', 'bearer.crt': 'postgresql.crt', 'bearer.key': 'postgresql.key' };
  for (const [from, to] of Object.entries(own))
    copyFileSync(join(folder, from), join(folder, 'trusting/.postgresql', to));
  copyFileSync(join(folder, 'other.crt'), join(folder, 'mistaken/.postgresql/root.crt'));
  const lines = `# mine\r\nelsewhere:*:*:odd:no\r\nlocalhost:${primary.port}:*:odd:a+b#c?d\\:e@f/ü\r\n`;
  writeFileSync(join(folder, 'trusting/.pgpass'), lines, { mode: 0o600 });
  async function close() {
    await Promise.all([primary.close(), replica.close()]);
    rmSync(folder, { recursive: true });
  }
  return { folder, primary, replica, close };
}

const host = sharedPostgres(afterAll, startHost);
afterEach(() => vi.unstubAllEnvs());

/** Fills in the capitals, and sets the environment. */
async function prepare(context, template, variables = {}) {
  const { folder, primary, replica } = await host(context);
  const values = {
    PORT: primary.port,
    REPLICA: replica.port,
    CLOSED: await freePort(),
    CLOSING: await rawBackend((socket) => socket.destroy()),
    SILENT: await rawBackend(() => {}),
    SOCKETS: encodeURIComponent(primary.folder),
    FILES: folder,
  };
  const filled = (text) => text.replace(new RegExp(Object.keys(values).join('|'), 'g'), (name) => values[name]);
  for (const name of Object.keys(process.env)) if (/^(PG|SSL_CERT)/.test(name)) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries({ HOME: 'FILES/empty', ...variables })) vi.stubEnv(name, filled(value));
  return `postgres://${filled(template)}`;
}

async function bySkep(url) {
  const session = await new Primary(url).connect(60_000);
  const [{ how }] = await session.query({ text: ENCRYPTION }).finally(() => session.end());
  return how;
}

async function byPsql(url) {
  const { stdout } = await promisify(execFile)(PSQL, ['-XAtw', '-c', ENCRYPTION, url]);
  return stdout.trim();
}

const at = (user, rest = '', name = 'localhost') => `${user}:pw@${name}:PORT/postgres${rest && `?${rest}`}`;
const [CA, OTHER] = ['sslrootcert=FILES/ca.crt', 'sslrootcert=FILES/other.crt'];
const BEARER = 'sslcert=FILES/bearer.crt';

/** What comes of each: `tls`, `plain`, or else the cause that skep gives. */
test.for([
  [at('tls'), 'tls'],
  [at('either'), 'tls'],
  [at('plain'), 'plain'],
  [at('tls', 'sslmode=prefer'), 'tls'],
  [at('tls', 'sslmode=allow'), 'tls'],
  [at('either', 'sslmode=allow'), 'plain'],
  [at('either', 'sslmode=disable'), 'plain'],
  [at('tls', 'sslmode=disable'), /no encryption/],
  [at('tls', 'sslmode=require'), 'tls'],
  [at('tls', 'ssl=true'), 'tls'],
  [at('plain', 'sslmode=require'), /SSL encryption/],
  ['skep@localhost:REPLICA/postgres?sslmode=require', /does not support SSL/],
  [at('tls', 'sslmode=requir'), /sslmode is disable, .* not "requir"/],
  [at('tls', `sslmode=require&${CA}`, '127.0.0.1'), 'tls'],
  [at('tls', `sslmode=require&${OTHER}`), /certificate/],
  [at('either', `sslmode=prefer&${OTHER}`), 'plain'],
  [at('tls', 'sslmode=require&sslrootcert=FILES/none'), 'tls'],
  [at('tls', `sslmode=verify-ca&${CA}`, '127.0.0.1'), 'tls'],
  [at('tls', `sslmode=verify-ca&${OTHER}`), /certificate/],
  [at('tls', 'sslmode=verify-ca'), /certificate/],
  [at('tls', 'sslmode=verify-ca&sslrootcert=FILES/none'), /there is no file/],
  [at('tls', `sslmode=verify-full&${CA}`), 'tls'],
  [at('tls', `sslmode=verify-full&${CA}`, '127.0.0.1'), /does not match/],
  [at('tls', `sslmode=verify-full&${CA}&hostaddr=127.0.0.1`, 'db.test'), 'tls'],
  [at('tls', `sslmode=verify-full&${CA}&hostaddr=127.0.0.1`, '127.0.0.9'), 'tls'],
  [at('tls', `sslmode=verify-full&${CA}&hostaddr=127.0.0.1`, 'other.test'), /does not match/],
  [at('tls', 'sslmode=verify-full'), 'tls', { HOME: 'FILES/trusting' }],
  [at('tls', 'sslmode=require'), /certificate/, { HOME: 'FILES/mistaken' }],
  [at('tls', 'sslrootcert=system'), 'tls', { SSL_CERT_FILE: 'FILES/ca.crt' }],
  [at('tls', 'sslrootcert=system', '127.0.0.1'), /does not match/, { SSL_CERT_FILE: 'FILES/ca.crt' }],
  [at('tls', 'sslrootcert=system'), /certificate/],
  [at('tls', 'sslrootcert=system&sslmode=require'), /needs sslmode=verify-full/],
  [at('either'), 'plain', { PGSSLMODE: 'disable' }],
  [at('either', 'sslmode=require'), 'tls', { PGSSLMODE: 'disable' }],
  [at('tls'), 'tls', { PGSSLMODE: 'verify-full', PGSSLROOTCERT: 'FILES/ca.crt' }],

  [at('bearer', `${BEARER}&sslkey=FILES/bearer.key`), 'tls'],
  [at('bearer', `${BEARER}&sslkey=FILES/locked.key&sslpassword=word`), 'tls'],
  [at('bearer'), 'tls', { HOME: 'FILES/trusting' }],
  [at('bearer', `${BEARER}&sslmode=require`), /has no key/],
  [at('tls', 'sslmode=require&channel_binding=require'), 'tls'],
  [at('plain', 'sslmode=disable&channel_binding=require'), /channel_binding/],
  [at('cleartext', 'channel_binding=require'), /channel_binding/],
  [at('skep', 'channel_binding=require'), /channel_binding/],

  ['odd:a+b#c?d:e%40f%2F%C3%BC@localhost:PORT/postgres', 'tls'],
  ['localhost:PORT/postgres?user=odd&password=a+b#c?d:e@f/ü', 'tls'],
  ['odd@localhost:PORT/postgres', 'tls', { HOME: 'FILES/trusting' }],
  ['odd@localhost:PORT/postgres?passfile=FILES/trusting/.pgpass', 'tls'],
  ['odd@127.0.0.1:PORT/postgres', /asks for a password/, { HOME: 'FILES/trusting' }],
  ['tls:wrong@localhost:PORT/postgres', /password authentication failed/],
  ['odd:a/b@localhost:PORT/postgres', /write \/ as %2F/],
  ['', 'tls', { PGHOST: 'localhost', PGPORT: 'PORT', PGUSER: 'tls', PGPASSWORD: 'pw', PGDATABASE: 'postgres' }],
  ['skep@SOCKETS:PORT/postgres?sslmode=require', 'plain'],
  ['/postgres?host=SOCKETS&port=PORT&user=skep', 'plain'],

  ['tls:pw@127.0.0.1:CLOSED,localhost:PORT/postgres', 'tls'],
  ['tls:pw@127.0.0.1:SILENT,localhost:PORT/postgres?connect_timeout=5', 'tls'],
  ['skep@[::ffff:127.0.0.1]:REPLICA,localhost:PORT/postgres?target_session_attrs=read-write', 'tls'],
  ['skep@/postgres?host=localhost,localhost&port=REPLICA,PORT&target_session_attrs=primary', 'tls'],
  [
    'skep@localhost:REPLICA,127.0.0.1:REPLICA/postgres?target_session_attrs=primary',
    /127.0.0.1:\d+: it is a read-only/,
  ],
  ['skep@/postgres?host=localhost&port=PORT,PORT', /one port, or one for each host/],
])('%s: %s %j', async ([template, outcome, variables], context) => {
  needPeer(context, existsSync(PSQL), 'run .ci/peers/psql.sh');
  const url = await prepare(context, template, variables);
  const refusal = (error) => `refused: ${error.message}`;
  const [ours, theirs] = await Promise.all([(async () => bySkep(url))().catch(refusal), byPsql(url).catch(refusal)]);
  if (typeof outcome === 'string') expect([ours, theirs]).toEqual([outcome, outcome]);
  else expect([ours, theirs]).toEqual([expect.stringMatching(outcome), expect.stringMatching(/^refused/)]);
});

test.for([
  ['a replica that is listed first', 'skep@localhost:REPLICA,localhost:PORT/postgres'],
  ['a host that hangs up, as a proxy without a backend does', 'skep@127.0.0.1:CLOSING,localhost:PORT/postgres'],
  ['a password with a bare @', 'odd:a+b%23c%3Fd:e@f%2Fü@localhost:PORT/postgres'],
  ["node-postgres's sslmode", at('tls', `sslmode=no-verify&${OTHER}`)],
  ['parameters of other drivers', at('tls', 'uselibpqcompat=true&schema=public')],
  ['options that are encoded as a form', at('tls', 'options=-c+search_path%3Dpublic')],
])('beyond psql, it takes %s', async ([, template], context) => {
  expect(await bySkep(await prepare(context, template))).toBe('tls');
});

test('a server and a restore use such a URL, and no message shows its password', async (context) => {
  const url = await prepare(
    context,
    'tls:pw@localhost:REPLICA,localhost:PORT/postgres?options=-c%20search_path%3Dmine',
  );
  const { primary } = await host(context);
  await query(primary.urlOf('postgres'), 'CREATE SCHEMA mine');
  const box = sandbox();
  const flags = (url) => ['--database', url, '--encryption-key-file', key];
  const key = writeKeyFile(box.folder);
  const server = await box.server(...flags(url));
  expect(await box.skep(['backup', 'all.backup', '--server', server.url])).toMatchObject({ code: 0 });
  await server.stop();
  expect(await box.skep(['restore', 'all.backup', '--yes', ...flags(url)])).toMatchObject({ code: 0 });
  expect(await query(primary.urlOf('postgres'), 'SELECT FROM mine.skep_records')).not.toEqual([]);

  const refusal = await box.server(...flags(url.replace(':pw@', ':hunter2@'))).catch(({ message }) => message);
  expect([refusal.includes('password authentication failed'), refusal.includes('hunter2')]).toEqual([true, false]);
});
