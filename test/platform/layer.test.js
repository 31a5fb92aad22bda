import { readdirSync, readFileSync } from 'node:fs';
import { relative } from 'node:path';
import { Pax } from 'tar';
import { expect, test } from 'vitest';
import { unpackLayer } from '../../src/platform/archive/layer.js';
import { tarOf } from '../support/archives.js';
import { sandbox } from '../support/cluster.js';

const LONG = 'long'.repeat(40);
const withoutEnd = (entries) => tarOf(entries).subarray(0, -1024);
const WHITEOUTS = [{ path: '.wh.a' }, { path: '.wh.b', linkpath: 'a' }];

test.each([100, 512, 700, 1e6])("buildah's linked whiteouts delete, in chunks of %i bytes", async (size) => {
  const inner = tarOf(WHITEOUTS);
  const archive = Buffer.concat([
    withoutEnd(WHITEOUTS),
    new Pax({ path: `${LONG}/.wh.c`, linkpath: LONG }).encode(),
    tarOf([{ path: 'cut short' }, { path: 'inner.tar', content: inner }]),
  ]);
  async function* chunks() {
    for (let at = 0; at < archive.length; at += size) yield archive.subarray(at, at + size);
  }
  const folder = sandbox().scratch();
  const { deleted } = await unpackLayer(chunks(), folder, { first: process.getuid(), count: 1 }, { maxBytes: 1e6 });
  expect(deleted.map((path) => relative(folder, path))).toEqual(['a', 'b', `${LONG}/c`]);
  expect([readdirSync(folder), readFileSync(`${folder}/inner.tar`)]).toEqual([['inner.tar', LONG], inner]);
});
