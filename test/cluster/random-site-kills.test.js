// Builds, certificates, moves and writes over the private network go on while daemons are killed.
// KILLS=100 makes this the long fault run, and STORE=postgresql chooses the other store.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { getApp } from '../../src/api/apps/apps.js';
import { listVolumes } from '../../src/api/volumes/endpoints.js';
import { isolated } from '../containers/isolated.js';
import { Chance } from '../simulator/time.js';
import { sandbox } from '../support/cluster.js';
import { sharedPostgres, writeKeyFile } from '../support/postgres.js';
import { startSite } from './busy-site.js';

const KILLS = Number(process.env.KILLS ?? 4);
const LIMIT_MS = 400_000 + KILLS * 30_000;
const SLOWLY = { timeout: 60_000, interval: 250 };

const linesOf = (text) => text?.trim().split('\n') ?? [];

isolated(
  import.meta,
  () => {
    const postgres = sharedPostgres(afterAll);

    test(`${KILLS} random kills lose no write and restart nothing`, { timeout: LIMIT_MS }, async (context) => {
      const box = sandbox();
      const database = process.env.STORE === 'postgresql' && (await (await postgres(context)).database());
      const storeFlags = database ? ['--database', database, '--encryption-key-file', writeKeyFile(box.folder)] : [];
      const site = await startSite(box, { context, storeFlags });
      const { daemons, done } = site;
      const status = (app) => site.ask(getApp, { app, instances: 10 });
      const instancesOf = async (app) => (await status(app)).services[0].instances;
      const untouched = await instancesOf('front');

      let isOver = false;
      onTestFinished(() => void (isOver = true));
      const [acknowledged, moves] = [[], []];
      let writes = 0;
      async function write() {
        const name = `write-${writes++}`;
        if ((await site.db(name))?.includes('stored')) acknowledged.push(name);
        await sleep(100);
      }
      async function move() {
        moves.push(await site.move());
        // So that each copy takes writes before it is moved on.
        for (const before = acknowledged.length; acknowledged.length === before && !isOver;) await sleep(100);
      }
      async function keepDoing(operation) {
        do await operation();
        while (!isOver);
      }
      async function kill() {
        const chance = new Chance(KILLS);
        // Each daemon in turn at first, so that a short run spares none.
        const names = Object.keys(daemons);
        for (let kills = 0; kills < KILLS && !isOver; kills++) {
          await sleep(chance.upTo(1500));
          const victim = names[kills] ?? chance.among(names);
          await daemons[victim].stop('SIGKILL');
          daemons[victim] = await daemons[victim].restart();
        }
        isOver = true;
      }
      await Promise.all([kill(), ...[write, move, site.build, site.certify].map(keepDoing)]);

      await expect.poll(() => site.db('last'), SLOWLY).toContain('stored');
      const stored = linesOf(await site.db('writes'));
      expect(acknowledged.filter((name) => !stored.includes(name))).toEqual([]);
      expect(acknowledged.length).toBeGreaterThan(0);
      expect(moves.filter(({ error }) => error && !error.startsWith('it was interrupted'))).toEqual([]);
      const { volumes, operations } = await site.ask(listVolumes, {});
      expect([volumes.filter(({ state }) => state === 'in-use').length, operations]).toEqual([1, []]);

      // Only an attempt at a move may stop the database.
      const attempts = moves.reduce((sum, { attempt }) => sum + attempt, 0);
      expect(linesOf(await site.db('starts')).length).toBeLessThanOrEqual(1 + attempts);
      await expect.poll(() => instancesOf('front'), SLOWLY).toEqual(untouched);
      const shop = await status('shop');
      expect([shop.revisions.at(-1).number, shop.services[0].lastCrash]).toEqual([done.builds, undefined]);
      expect(site.pebble.issued()).toBe(done.certificates + 1);
      console.log({ ...done, attempts, writes, acknowledged: acknowledged.length, orders: site.pebble.orders() });
    });
  },
  LIMIT_MS,
);
