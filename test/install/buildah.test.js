import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkBuildah } from '../../src/machine/checks/buildah.js';
import { sandbox } from '../support/cluster.js';

test.each([
  ['Ubuntu 22.04', '1.23.1', 'warning', 'building a Dockerfile needs buildah 1.28, and this is 1.23.1'],
  ['Debian 12', '1.28.2', 'warning', 'here-documents (RUN <<EOF) needs buildah 1.33, and this is 1.28.2'],
  ['Ubuntu 24.04', '1.33.7', 'ok', 'buildah 1.33.7'],
  ['a later system', '1.100.0-dev', 'ok', 'buildah 1.100.0-dev'],
])('what doctor says of the buildah of %s', async (_, version, status, detail) => {
  const program = join(sandbox().folder, 'buildah');
  const script = `#!/bin/sh\necho 'buildah version ${version} (image-spec 1.1.0-rc2, runtime-spec 1.0.2-dev)'`;
  writeFileSync(program, script, { mode: 0o755 });
  expect(await checkBuildah(program)).toMatchObject({ status, detail: expect.stringContaining(detail) });
});

test('without one, it names the package', async () => {
  expect(await checkBuildah('/no/buildah')).toMatchObject({
    status: 'warning',
    fix: expect.stringMatching(/apt-get install .*buildah/),
  });
});
