import { copyFileSync, readdirSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { findPlugins, startProvider } from 'skep/plugin';
import { expect, test } from 'vitest';
import { peer, scratch, script } from './support.js';

test("a schema is kept under its program's checksum, and asked for again if that is of no use", async (context) => {
  const folder = scratch(context);
  const [program, schemaCache] = [join(folder, 'provider'), join(folder, 'cache')];
  const [random, tls] = await Promise.all(
    ['random', 'tls'].map(
      async (name) => (await findPlugins([peer(context, 'providers-current/plugins')], { name }))[0].path,
    ),
  );
  const kept = () =>
    readdirSync(schemaCache)
      .filter((name) => name.includes('schema'))
      .map((name) => join(schemaCache, name));
  async function typesOf(path) {
    const provider = await startProvider(path, { schemaCache });
    await provider.close();
    return JSON.parse(JSON.stringify(provider.schema)).resources;
  }

  copyFileSync(random, program);
  const asked = await typesOf(program);
  const { ino, size } = statSync(kept()[0]);
  expect([await typesOf(random), kept().map((path) => statSync(path).ino)]).toEqual([asked, [ino]]);
  truncateSync(kept()[0], (size / 2) >> 0);
  expect(await typesOf(program)).toEqual(asked);
  expect(statSync(kept()[0]).size).toBeGreaterThan(size / 2);

  copyFileSync(tls, program);
  expect(await typesOf(program)).toHaveProperty('tls_private_key');
  await typesOf(script(join(folder, 'wrapper'), `exec '${random}'`));
  expect(kept()).toHaveLength(2);
});
