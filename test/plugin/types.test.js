import { spawnSync } from 'node:child_process';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, scratch } from './support.js';

test("handlers' types are inferred from the schema, and the examples and the guides' code compile", (context) => {
  const folder = scratch(context);
  const pages = [
    'guides/writing-plugins',
    'guides/hosting-plugins',
    'reference/plugin-schemas',
    'reference/provider-features',
  ];
  const guides = pages.map((page) => {
    const name = basename(page);
    const blocks = [...readFileSync(join(ROOT, `docs/${page}.md`), 'utf8').matchAll(/```ts\n([^]*?)```/g)];
    // The page of features builds one provider, section by section.
    const code = (name === 'provider-features' ? blocks : blocks.slice(0, 1)).map(([, block]) => block).join('');
    writeFileSync(join(folder, `${name}.mts`), code);
    return `${name}.mts`;
  });
  const own = ['test/plugin/fixtures/inferred-types.ts', 'examples/provider/main.js', 'examples/provisioner/main.js'];
  const compilerOptions = {
    ...{ strict: true, noEmit: true, checkJs: true, skipLibCheck: true, module: 'NodeNext', target: 'ES2023' },
    ...{
      types: ['node'],
      paths: {
        'skep/plugin': [join(ROOT, 'src/plugin/index.ts')],
        'skep/plugin/testing': [join(ROOT, 'src/plugin/testing/index.ts')],
      },
    },
  };
  const files = [...guides, ...own.map((path) => join(ROOT, path))];
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  const { status, stdout } = spawnSync(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc'), '-p', folder]);
  expect({ status, output: stdout.toString() }).toEqual({ status: 0, output: '' });
});
