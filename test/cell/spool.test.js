import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Spool } from '../../src/cell/runtime/shim/spool.js';
import { sandbox } from '../support/cluster.js';

const [A, B, C] = ['1000000000', '1000000001', '1000000002'];
const [SPLIT_A, SPLIT_B, SPLIT_AGAIN] = [`${A}aaaaaaaa`, `${A}aaaaaaab`, `${B}aaaaaaaa`];

test.each([
  ['whole', { [A]: 'a', [B]: 'b', [C]: '' }, undefined, 'ab', [B, C]],
  ['resumed', { [A]: 'ab', [B]: 'c' }, `${A}+1`, 'bc', [B]],
  ['without their start', { [B]: 'b' }, undefined, '(overflow)b', [B]],
  ['without the one at the cursor', { [B]: 'b' }, `${A}+1`, '(overflow)b', [B]],
  ['after a failed write', { [A]: 'a', [`${B}.lost`]: 'b', [C]: 'c' }, undefined, 'a(unwritten)bc', [C]],
  ["of the first release's relay", { [SPLIT_A]: 'ab', [SPLIT_B]: 'c' }, `${SPLIT_A}+1`, 'bc', [SPLIT_B]],
  ['of that relay, after it failed', { [SPLIT_A]: 'a', [SPLIT_AGAIN]: 'b' }, undefined, 'a(unwritten)b', [SPLIT_AGAIN]],
])('pieces %s', (_, pieces, cursor, wanted, left) => {
  const folder = sandbox().scratch();
  for (const [piece, text] of Object.entries(pieces)) writeFileSync(join(folder, `p~stdout~${piece}`), text);
  let seen = '';
  const sink = {
    resumeAfter: { stdout: cursor },
    write: (_, data) => void (seen += data),
    lost: (why) => (seen += `(${why})`),
  };
  new Spool(folder, 'p', 'stdout', sink).pump(readdirSync(folder));
  expect([seen, readdirSync(folder)]).toEqual([wanted, left.map((piece) => `p~stdout~${piece}`)]);
});
