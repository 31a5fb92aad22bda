// Diego's own BBS, for the figures beside skep's. DIEGO_BIN names the folder that holds its `bbs` and `locket`.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { Connection, frame, targetFrom } from '../../test/recorded/tools/lib/bbs-client.mjs';
import { freePort, startPostgres } from '../../test/support/postgres.js';
import { sandbox } from '../../test/support/cluster.js';
import { generateLoad } from './load.js';
import { peakRssMib, until } from './measure.js';

export const DIEGO_BIN = process.env.DIEGO_BIN;

/** As fast as any of 8, 16, 32 and 200. */
const DATABASE_CONNECTIONS = 16;
const START_LIMIT_MS = 60_000;

/** One certificate is the CA, and both ends of every connection. */
function writeCertificate(folder) {
  const [cert, key] = ['cert.pem', 'key.pem'].map((name) => join(folder, name));
  const subject = ['-subj', '/CN=diego', '-addext', 'subjectAltName=IP:127.0.0.1'];
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-out', cert, '-keyout', key, ...subject], {
    stdio: 'pipe',
  });
  return { ca: cert, cert, key };
}

/** Starts one of Diego's programs, and waits until `isReady`. The sandbox stops whatever works in its folder. */
async function start(name, folder, config, isReady) {
  writeFileSync(join(folder, `${name}.json`), JSON.stringify(config));
  const child = spawn(join(DIEGO_BIN, name), ['-config', `${name}.json`], { cwd: folder });
  await once(child, 'spawn');
  let log = '';
  for (const output of [child.stdout, child.stderr]) output.on('data', (text) => (log = (log + text).slice(-2000)));
  const isUp = () => {
    if (child.exitCode !== null) throw new Error(`Diego's ${name} exited: ${log}`);
    return isReady().catch(() => false);
  };
  await until(isUp, { everyMs: 100, limitMs: START_LIMIT_MS });
  return child;
}

/** Whether the server takes a call that needs its database. */
async function isServing(url, pem) {
  const connection = await Connection.open(targetFrom({ url, ...pem }));
  const asked = connection.request(frame('POST', '/v1/domains/list', Buffer.alloc(0)));
  return (await asked.finally(() => connection.close())).status === 200;
}

async function startBbs(folder, pem, database, auctioneerPort) {
  const [locket, listen, health] = [await freePort(), await freePort(), await freePort()].map(
    (port) => `127.0.0.1:${port}`,
  );
  const shared = {
    ...{ ca_file: pem.ca, cert_file: pem.cert, key_file: pem.key, log_level: 'error', report_interval: '1m' },
    ...{ database_driver: 'postgres', database_connection_string: database },
    max_open_database_connections: DATABASE_CONNECTIONS,
  };
  await start('locket', folder, { ...shared, listen_address: locket }, async () => {
    (await Connection.open(targetFrom({ url: `https://${locket}`, ...pem }))).close();
    return true;
  });
  const config = {
    ...shared,
    ...{ uuid: 'bench', listen_address: listen, health_address: health, communication_timeout: '10s' },
    ...{ max_idle_database_connections: DATABASE_CONNECTIONS, db_connection_timeout: '30s' },
    ...{ active_key_label: 'one', encryption_keys: { one: 'a passphrase' } },
    ...{ locket_address: locket, lock_ttl: '15s', lock_retry_interval: '5s', locket_ca_cert_file: pem.ca },
    ...{ locket_client_cert_file: pem.cert, locket_client_key_file: pem.key },
    ...{ rep_ca_cert: pem.ca, rep_client_cert: pem.cert, rep_client_key: pem.key },
    ...{ update_workers: 1000, convergence_workers: 20, task_callback_workers: 1000 },
    auctioneer_address: `http://127.0.0.1:${auctioneerPort}`,
    // The load generator plays the cells, so neither server converges.
    converge_repeat_interval: '24h',
  };
  const url = `https://${listen}`;
  return { url, pid: (await start('bbs', folder, config, () => isServing(url, pem))).pid };
}

/** The load generator's figures for a new BBS on a new PostgreSQL, with the peak memory of the BBS alone. */
export async function diegoFigures(instances) {
  const [box, postgres] = [sandbox(null), await startPostgres()];
  // The BBS asks for an auction before it answers a desire. This one accepts, and places nothing.
  const auctioneer = http.createServer((request, response) => response.writeHead(202).end());
  try {
    await once(auctioneer.listen(0, '127.0.0.1'), 'listening');
    const pem = writeCertificate(box.folder);
    const { url, pid } = await startBbs(box.folder, pem, await postgres.database(), auctioneer.address().port);
    return { ...(await generateLoad(url, pem, instances)), peak_rss_mib: peakRssMib(pid) };
  } finally {
    await box.close();
    auctioneer.close();
    await postgres.close();
  }
}
