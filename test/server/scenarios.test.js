import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, test } from 'vitest';
import { targetFrom } from '../recorded/tools/lib/bbs-client.mjs';
import { ScenarioRun } from '../recorded/tools/lib/bbs-scenario.mjs';
import { ROOT, sandbox } from '../support/cluster.js';

const scenarios = ['scenarios', 'scenarios-newer'].flatMap((name) => {
  const folder = join(ROOT, 'test/recorded/bbs', name);
  return readdirSync(folder).map((file) => JSON.parse(readFileSync(join(folder, file), 'utf8')));
});

const box = sandbox(afterAll);
let target;
beforeAll(async () => {
  target = targetFrom(await box.server('--no-placement', '--no-convergence'));
});

test.concurrent.for(scenarios)('answers as the real BBS did: $name', async (scenario, { expect }) => {
  expect(await new ScenarioRun(target, scenario).run({ record: false })).toEqual([]);
});
