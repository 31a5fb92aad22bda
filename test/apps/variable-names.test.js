import { expect, test } from 'vitest';
import { entryFor } from '../../src/cell/runtime/oci/entry.js';
import { sandbox } from '../support/cluster.js';
import { apply } from './support.js';

test('a variable with a dot or a dash in its name reaches every program of a line for the shell', async () => {
  const box = sandbox();
  await box.dev();
  const command = String.raw`printenv search.mode && printenv a-b | cat; echo "x\ty"`;
  await apply(box, { jobs: { show: { command, env: { 'search.mode': 'single', 'a-b': 'c' } } } });
  expect(await box.skep(['run', 'shop/show'])).toMatchObject({ code: 0, stdout: 'single\nc\nx\ty\n' });
});

test.each([
  { name: 'search.mode', programs: ['/bin/sh', '/bin/bash'], want: '/bin/bash' },
  { name: 'search.mode', programs: ['/bin/sh'], want: '/bin/sh' },
  { name: 'MODE', programs: ['/bin/sh', '/bin/bash'], want: '/bin/sh' },
])('in a container with $programs and the variable $name, a line runs under $want', ({ name, programs, want }) => {
  const anything = { isDirectory: () => true, isFile: () => true, mode: 0o755 };
  const files = { stat: (path) => (['/', ...programs].includes(path) ? anything : undefined) };
  const spec = { path: '/bin/sh', args: ['-c', 'serve'], dir: '/', env: new Map([[name, 'single']]) };
  const { args } = entryFor(spec, { name: 'app', home: '/', folder: '/' }, { env: [], entrypoint: [] }, files);
  expect(args.find((word) => programs.includes(word))).toBe(want);
});
