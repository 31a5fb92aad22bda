import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { COMPOSE } from '../compose/peer.js';
import { ROOT } from '../support/cluster.js';
import { needPeer } from '../support/peers.js';
import { countLines, readGuide } from './guide.js';

const EXAMPLE = join(ROOT, 'examples/shop');

test('Docker reads the example, with passwords for a laptop', (context) => {
  needPeer(context, existsSync(COMPOSE), 'run .ci/peers/compose.sh');
  const options = { cwd: EXAMPLE, env: { DOCKER_HOST: 'unix:///dev/null/none' } };
  const { services } = JSON.parse(execFileSync(COMPOSE, ['config', '--format', 'json'], options));
  expect(Object.keys(services)).toEqual(['db', 'migrate', 'redis', 'report', 'web', 'worker']);
  expect([services.web.environment.PGPASSWORD, services.db.environment.POSTGRES_PASSWORD]).toEqual([
    'development',
    'development',
  ]);
});

test("the guide has the example's lines for skep, and counts its commands and configuration rightly", () => {
  const { page, files, commands } = readGuide('production.md');
  const forSkep = readFileSync(join(EXAMPLE, 'compose.yaml'), 'utf8').match(/(?<=x-skep: ).*/g);
  expect(forSkep.filter((line) => !page.includes(line))).toEqual([]);
  const [typed, written] = [[...commands.values()].flat(), Object.values(files).join('')];
  expect(page).toContain(`${typed.length} commands and ${forSkep.length + countLines(written)} lines of configuration`);
});
