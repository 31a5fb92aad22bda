import { X509Certificate } from 'node:crypto';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { instanceAuthorityOf } from '../../src/cli/daemons/cell-certificates.js';
import { opensslIn } from '../cell/openssl.js';
import { sh } from '../cell/support.js';
import { tgzOf } from '../support/archives.js';
import { file, imageOf, layerOf, startRegistry } from './images.js';
import { isolated } from './isolated.js';
import { containerCell, rootFs, sharedFolder } from './support.js';

const APP = { owner: { app: 'shop', name: 'web', revision: 1 } };

isolated(import.meta, () => {
  const { folder, root } = sharedFolder();

  test("any user finds its identity at Diego's paths, read-only, and sees it renewed after a restart of the cell", async (context) => {
    const { cert, key } = opensslIn(context, folder)('ca');
    const lasting = (instanceCertLifetime) => ({
      instanceAuthority: instanceAuthorityOf({ instanceCaFile: cert, instanceCaKeyFile: key, instanceCertLifetime }),
    });
    const { server, restart } = await containerCell(root, lasting(4000));
    const script = `echo $CF_INSTANCE_CERT $CF_INSTANCE_KEY; head -n1 $CF_INSTANCE_KEY; touch $CF_INSTANCE_CERT
      while :; do now=$(cat $CF_INSTANCE_CERT); [ "$now" = "$last" ] || echo "$now" @; last=$now; sleep 0.1; done`;
    server.startInstance('i', { rootFs, action: sh(script, { user: 'app' }) });
    const { network } = await server.running('i');
    const latest = async () =>
      new X509Certificate((await server.output('i')).stdout.split('@').at(-2).replace(/ $/, '\n'));
    await restart(lasting(3_600_000));
    await expect.poll(async () => Date.parse((await latest()).validTo) - Date.now()).toBeGreaterThan(3_000_000);

    expect((await latest()).subjectAltName).toBe(`DNS:i, IP Address:${network.instanceAddress}`);
    const { stdout, stderr } = await server.output('i');
    expect(stdout.split('\n', 2)).toEqual([
      '/etc/cf-instance-credentials/instance.crt /etc/cf-instance-credentials/instance.key',
      '-----BEGIN RSA PRIVATE KEY-----',
    ]);
    expect(stderr).toContain('Read-only file system');
  });

  test('with --diego-limits, the init process and the image count towards the limits of raw work', async () => {
    const registry = await startRegistry(join(folder, 'registry'));
    onTestFinished(() => registry.stop());
    const image = await registry.push(
      'big',
      'latest',
      imageOf([layerOf(root), tgzOf([file('big', Buffer.alloc(20 * 2 ** 20))])]),
    );
    const { task } = await containerCell(root, { diegoLimits: true });
    const write = (mb) => `dd if=/dev/zero of=/tmp/x bs=1M count=${mb}`;

    expect(await task('true', { maxPids: 1 })).toMatchObject({
      retryable: false,
      reason: expect.stringContaining('max_pids is 1'),
    });
    expect((await task('true', { rootFs: image, diskMb: 16 })).reason).toMatch(
      /^the image takes 2\d MB, .* disk_mb 16$/,
    );
    expect((await task(write(20), { rootFs: image, diskMb: 36 })).stderr).toContain('No space left');
    expect((await task(write(5), { rootFs: image, diskMb: 36 })).reason).toBe('');
    expect((await task(write(12), { rootFs: image, diskMb: 16, policy: APP })).reason).toBe('');
    expect((await task('true', { diskMb: 1 })).reason).toBe('');
  });
});
