// Real PostgreSQL under pgbench is moved, while the server or a cell is killed in every phase.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { getVolumeOperation, listVolumes, moveVolumes } from '../../src/api/volumes/endpoints.js';
import { ApiClient } from '../../src/client/api-client.js';
import { processesIn, sandbox } from '../support/cluster.js';
import { needPeer } from '../support/peers.js';
import { audit, NOTHING_LOST, openBank, pgbench, PROGRAMS, startLoad } from './bank.js';

/** In each phase, what the server tells one of the cells. The phase lasts until that cell is heard again. */
const PHASES = [
  ['working', 'target', '"volume-receive"'],
  ['stopping', 'source', '"kind":"stop"'],
  ['finishing', 'source', 'last\n'],
  ['switching', 'target', '"kind":"swap"'],
];

const box = sandbox(afterAll);
const closers = [];
afterAll(() => Promise.all(closers.map((close) => close())));

/** Stands between a cell and the server. `muteAfter` passes that text on, then holds back what the cell says. */
async function tap({ url }) {
  let awaited;
  const listener = createServer((cell) => {
    const server = connect(new URL(url).port, '127.0.0.1');
    for (const socket of [cell, server]) {
      socket.setNoDelay().on('error', () => {});
      socket.on('close', () => [cell, server].forEach((one) => one.destroy()));
    }
    cell.pipe(server).pipe(cell);
    server.on('data', (data) => {
      if (!awaited || !data.includes(awaited.text)) return;
      cell.unpipe(server);
      awaited.resolve(() => cell.pipe(server));
      awaited = undefined;
    });
  }).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  closers.push(() => listener.close());
  const muteAfter = (text) => new Promise((resolve) => (awaited = { text, resolve }));
  return { url: `http://127.0.0.1:${listener.address().port}`, muteAfter };
}

async function startBank() {
  const daemons = { server: await box.server() };
  const taps = { a: await tap(daemons.server), b: await tap(daemons.server) };
  const call = (endpoint, input) => new ApiClient({ urls: [daemons.server.url] }).call(endpoint, input);
  daemons.a = await box.cell(taps.a, 'a');
  box.env.SKEP_SERVER = daemons.server.url;
  const url = await openBank(box, 'bank', { initdb: '--wal-segsize=1' });
  daemons.b = await box.cell(taps.b, 'b');
  await pgbench(url, '--initialize');
  return { daemons, taps, call, url };
}
let bank;

/** The cells in whose folder a PostgreSQL has its data open. */
function liveOn() {
  const isPostgres = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/comm`, 'utf8') === 'postgres\n';
    } catch {
      return false;
    }
  };
  return ['a', 'b'].filter((id) => processesIn(join(box.folder, id, 'volumes')).some(isPostgres));
}

test.for(['server', 'source', 'target'])(
  'with the %s killed in every phase, a move leaves one live copy and loses no transaction',
  { timeout: 300_000 },
  async (victim, context) => {
    needPeer(context, PROGRAMS, "Debian's postgresql (.ci/peers/postgresql.sh)");
    const { daemons, taps, call, url } = await (bank ??= startBank());
    const [source] = liveOn();
    const names = { server: 'server', source, target: source === 'a' ? 'b' : 'a' };
    const load = await startLoad(url, ['--rate=100']);
    let mostLive = 0;
    const watching = setInterval(() => (mostLive = Math.max(mostLive, liveOn().length)), 100);
    context.onTestFinished(() => (clearInterval(watching), load.stop()));
    await expect.poll(() => load.receipts.length).toBeGreaterThan(10);

    const mute = ([, role, text]) => taps[names[role]].muteAfter(text);
    let muted = mute(PHASES[0]);
    const { id } = await call(moveVolumes, { app: 'bank', service: 'db', cell: names.target });
    for (const [at, [phase]] of PHASES.entries()) {
      const unmute = await muted;
      expect((await call(getVolumeOperation, { id })).phase).toBe(phase);
      await daemons[names[victim]].stop('SIGKILL');
      if (PHASES[at + 1]) muted = mute(PHASES[at + 1]);
      unmute();
      daemons[names[victim]] = await daemons[names[victim]].restart();
    }

    await expect.poll(() => call(getVolumeOperation, { id })).toMatchObject({ phase: 'done' });
    const before = load.receipts.length;
    await expect.poll(() => load.receipts.length).toBeGreaterThan(before + 10);
    await load.stop();
    expect(await audit(url, load)).toEqual(NOTHING_LOST);
    expect([load.transfers > 0, mostLive, liveOn()]).toEqual([true, 1, [names.target]]);
    const mountable = async () => (await call(listVolumes, {})).volumes.filter(({ copy }) => !copy);
    const moved = { cellId: names.target, state: 'in-use' };
    await expect.poll(mountable).toMatchObject([moved, moved]);
  },
);
