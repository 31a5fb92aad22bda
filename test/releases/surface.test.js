// Whatever a program could use of a release is still there. Each test lists what has gone or narrowed.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ROOT, sandbox } from '../support/cluster.js';
import { routesOf, secureServer } from '../support/secure-cluster.js';
import { commandBreaks, commandsOf } from './guards/commands.js';
import { schemaBreaks } from './guards/json-schema.js';
import { openApiBreaks, routeBreaks } from './guards/openapi.js';
import { protoBreaks } from './guards/protos.js';
import { typeBreaks } from './guards/types.js';
import { outputOf, released, RELEASES, running, WITH_BUILD } from './support/releases.js';

const jsonIn = (root, file) => JSON.parse(readFileSync(join(root, file), 'utf8'));

/** The package's entry points, each with its file for `types` or `default`. */
function entriesIn(root, condition, fileFor = (file) => file) {
  const entries = Object.entries(jsonIn(root, 'package.json').exports);
  return Object.fromEntries(
    entries.map(([path, files]) => [join('skep', path), join(root, fileFor(files[condition]))]),
  );
}

describe.for(RELEASES)('since %s', WITH_BUILD, (commit) => {
  test('the libraries export all that they did', async (context) => {
    const { root } = await released(context, commit);
    const today = entriesIn(ROOT, 'default');
    for (const [entry, file] of Object.entries(entriesIn(root, 'default'))) {
      const [before, after] = [await import(file), await import(today[entry])];
      const lost = Object.keys(before).filter((name) => typeof before[name] !== typeof after[name]);
      expect(lost, entry).toEqual([]);
    }
  });

  test('their types take and give all that they did', async (context) => {
    const { root } = await released(context, commit);
    const sourceOf = (declarations) => declarations.replace('dist/types', 'src').replace('.d.ts', '.ts');
    const before = { root, files: entriesIn(root, 'types') };
    expect(typeBreaks(before, { root: ROOT, files: entriesIn(ROOT, 'types', sourceOf) })).toEqual([]);
  });

  test('every command, argument, flag and variable is there', async (context) => {
    const { program } = await released(context, commit);
    const helpIn = (box) => (words) => outputOf(box, [...words, '--help']);
    const before = await commandsOf(helpIn(running(sandbox(), program)));
    expect(before['skep credentials create'].flags).toHaveProperty('--role');
    expect(commandBreaks(before, await commandsOf(helpIn(sandbox()), before))).toEqual([]);
  });

  test('the server has every route, for every role that it had', async (context) => {
    const { program } = await released(context, commit);
    const routesIn = async (box) => routesOf(await secureServer(box, [], { env: { SKEP_LOG_LEVEL: 'debug' } }));
    const before = await routesIn(running(sandbox(), program));
    expect(before.length).toBeGreaterThan(100);
    expect(routeBreaks(before, await routesIn(sandbox()))).toEqual([]);
  });

  test('/api/v1 takes every request, and answers with every field', async (context) => {
    const { root } = await released(context, commit);
    expect(openApiBreaks(jsonIn(root, 'openapi.json'), jsonIn(ROOT, 'openapi.json'))).toEqual([]);
  });

  test('a manifest takes every key, in every form', async (context) => {
    const { root } = await released(context, commit);
    const [before, after] = [root, ROOT].map((folder) => jsonIn(folder, 'skep.schema.json'));
    expect(schemaBreaks(before, after, 'input', 'skep.yaml')).toEqual([]);
  });

  test('buf finds no breaking change in proto/', async (context) => {
    const { root } = await released(context, commit);
    expect(protoBreaks(join(root, 'proto'), join(ROOT, 'proto'))).toEqual([]);
  });
});
