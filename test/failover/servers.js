import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { BbsClient } from '../../src/client/index.js';
import { anLrp, aTask, shell } from '../support/bbs.js';
import { isAlive } from '../support/cluster.js';
import { writeKeyFile } from '../support/postgres.js';
import { pidsIn, sleeper } from '../support/workloads.js';

/** A client that tries each server once. */
export function clientOf(...servers) {
  const client = new BbsClient({ urls: servers.map(({ url }) => url), attempts: 1 });
  onTestFinished(() => client.close());
  return client;
}

export const healthOf = async ({ url }) => (await fetch(`${url}/healthz`)).status;

/** The flags for a new database, and a way to start servers on it. */
export async function onPostgres(box, postgres) {
  const url = await postgres.database();
  const flags = ['--database', url, '--encryption-key-file', writeKeyFile(box.folder)];
  return { url, flags, server: (name) => box.server(...flags, '--data-dir', join(box.folder, name)) };
}

/** Starts a cell with one instance on it. `expectUndisturbed` shows that it is still the same process. */
export async function runWorkload(box, ...servers) {
  const starts = join(box.scratch(), 'starts');
  const client = clientOf(...servers);
  await box.cell({ url: servers.map(({ url }) => url).join(',') }, 'cell');
  await client.desireLrp(anLrp('steady', { action: shell(sleeper(starts)) }));
  const instances = () => client.actualLrps({ processGuid: 'steady' });
  await expect.poll(instances).toMatchObject([{ state: 'RUNNING' }]);
  await expect.poll(() => pidsIn(starts)).toHaveLength(1);
  const before = await instances();
  let probes = 0;
  return {
    async expectUndisturbed() {
      // A task that ran shows that the cell is back with the leader, and has had whatever orders it was going to get.
      const guid = `probe-${probes++}`;
      await expect.poll(() => client.cells()).toHaveLength(1);
      await client.desireTask(aTask(guid, { action: shell(`touch ${starts}.${guid}`) }));
      await expect.poll(() => existsSync(`${starts}.${guid}`)).toBe(true);
      expect([pidsIn(starts).map(isAlive), await instances()]).toEqual([[true], before]);
    },
  };
}

/** Desires LRPs from several connections until stopped, and remembers what was acknowledged. */
export function writeLoad(...servers) {
  const client = clientOf(...servers);
  const acknowledged = [];
  let [next, stopped] = [0, false];
  const writers = Array.from({ length: 8 }, async () => {
    while (!stopped) {
      const guid = `load-${next++}`;
      await client.desireLrp(anLrp(guid, { instances: 0 })).then(
        () => acknowledged.push(guid),
        (error) => (error.type === 'InvalidRequest' ? Promise.reject(error) : sleep(20)),
      );
    }
  });
  const stop = () => ((stopped = true), Promise.all(writers));
  onTestFinished(() => void stop());
  return {
    acknowledged,
    /** Stops, and gives the acknowledged writes that the cluster does not have. */
    async lost() {
      await stop();
      const kept = new Set((await client.schedulingInfos()).map(({ desiredLrpKey }) => desiredLrpKey.processGuid));
      return acknowledged.filter((guid) => !kept.has(guid));
    },
  };
}
