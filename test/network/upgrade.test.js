import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isolated } from '../containers/isolated.js';
import { sharedFolder } from '../containers/support.js';
import { released, WITH_BUILD } from '../releases/support/releases.js';
import { client, get, lan, nodeRoot, service } from './support.js';

isolated(import.meta, () => {
  const root = nodeRoot(join(sharedFolder().folder, 'node'));

  test(
    "the first release's containers are reached by name, and get names when their cell is upgraded",
    WITH_BUILD,
    async (context) => {
      const { program } = await released(context, '5446f6a');
      const { machine, apply, inside } = await lan(context, root);
      const [a, b] = await Promise.all([machine('a', 1), machine('b', 2)]);
      await Promise.all([a.startCell(), b.startCell(['--address', b.address], { program })]);
      await apply('shop', { api: service('api', { on: 'b' }), near: service('near', { on: 'a' }), web: client('a') });
      const answer = await inside('shop/web', get('http://api'));
      expect(answer).toMatch(/^api v1 10\.213\./);

      await b.cell.stop();
      await b.startCell(['--address', b.address]);
      await expect.poll(() => inside('shop/api', get('http://near')), { interval: 500 }).toMatch(/^near v1/);
      expect([await inside('shop/web', get('http://api')), await inside('shop/api', get('http://api'))]).toEqual([
        answer,
        answer,
      ]);
    },
  );
});
