// skep's own commands, given a rep's work.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newKeyPair } from '../../src/platform/certificates/keys.js';
import { certify, makeAuthority } from '../../src/platform/certificates/signing.js';
import { anLrp, bbsAt } from '../support/bbs.js';
import { sandbox } from '../support/cluster.js';
import { LOCKET, locketOf } from './support.js';

test("commands say that an instance is on one of Diego's cells, and record no visit to it", async () => {
  const box = sandbox();
  const server = await box.server(...LOCKET, '--auctioneer-url', 'http://127.0.0.1:1');
  const [locket, bbs] = [await locketOf(server), bbsAt(server.url)];
  const presence = { key: 'r1', owner: 'rep', value: '{"cell_id":"r1"}', type_code: 2, ttl: 600 };
  await locket.call('Lock', presence);
  await bbs.call('/v1/desired_lrp/desire.r2', { desiredLrp: anLrp('web') });
  await bbs.call('/v1/actual_lrps/claim', {
    processGuid: 'web',
    index: 0,
    actualLrpInstanceKey: { instanceGuid: 'one', cellId: 'r1' },
  });
  const said = async (...words) => {
    const { stdout, stderr } = await box.skep([words[0], '--server', server.url, ...words.slice(1)]);
    return stdout + stderr;
  };
  const [status, ...refusals] = await Promise.all([
    said('status'),
    said('exec', 'web', '--', 'true'),
    said('forward', 'web', '8080'),
    said('cp', 'web:/etc/hosts', box.folder),
  ]);
  expect(refusals).toEqual(Array(3).fill(expect.stringContaining("r1, is one of Diego's")));
  expect(status).toContain('1 LRP');
  expect(await said('events')).not.toContain('with exec');
});

test('a server refuses a certificate that the auctioneer would not take from a client', async () => {
  const box = sandbox();
  const subject = { commonName: 'bbs', validFromMs: Date.now() - 60_000, expiresAtMs: Date.now() + 3_600_000 };
  const { publicKey, privateKey } = await newKeyPair();
  const cert = await certify(await makeAuthority(subject), publicKey, { ...subject, hosts: ['localhost'] });
  const file = join(box.folder, 'bbs.pem');
  writeFileSync(file, cert + privateKey);
  const { code, stderr } = await box.skep([
    ...['server', '--listen', '127.0.0.1:0', '--data-dir', join(box.folder, 's'), ...LOCKET],
    ...['--auctioneer-url', 'https://127.0.0.1:1', '--cert-file', file, '--key-file', file],
  ]);
  expect([code > 0, stderr]).toEqual([true, expect.stringContaining('clientAuth')]);
});
