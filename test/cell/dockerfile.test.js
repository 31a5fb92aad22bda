import { expect, test } from 'vitest';
import { needsOfDockerfile } from '../../src/cell/builds/dockerfile.js';

test.each([
  ['ARG V=1\nFROM node:${V}', {}, ['node:1']],
  ['ARG V=1\nFROM node:$V', { V: '2' }, ['node:2']],
  ['ARG V\nfrom "node:${V:-3}" as a\r\nFROM A', {}, ['node:3']],
  ['FROM unused\nFROM go AS b\nFROM scratch\nCOPY --from=1 /a /a\nCOPY --from=uv:1 /uv /uv', {}, ['uv:1', 'go']],
  ['FROM a\nRUN --mount=type=bind,from=tools,target=/t <<END\nFROM not-one\nEND', {}, ['a', 'tools']],
])('the images of %j with %j', (text, args, images) => {
  expect(needsOfDockerfile(text, '', args).images).toEqual(images);
});

test('images get their ids, and a step that mounts the source or a stage gets a key', () => {
  const steps = ['src=lock,dst=/l', 'from=first,dst=/f', 'from=b,dst=/b', 'type=cache,dst=/c'];
  const text = `FROM a AS first\nFROM first\n${steps.map((mount) => `RUN --mount=${mount} x\n`).join('')}`;
  const { binds, rewritten } = needsOfDockerfile(text, '', {});
  const keys = new Map(binds.map((bind) => [bind, bind.path ?? 'stage']));
  expect(rewritten((image) => `id-${image}`, keys)).toBe(`FROM id-a AS first
FROM first
ARG SKEP_MOUNT_1=lock
RUN --mount=src=lock,dst=/l x
ARG SKEP_MOUNT_2=stage
RUN --mount=from=first,dst=/f x
RUN --mount=from=id-b,dst=/b x
RUN --mount=type=cache,dst=/c x
`);
});

test('an unknown target names the stages', () => {
  expect(() => needsOfDockerfile('FROM a AS one', 'two', {})).toThrow('no stage "two". It has one.');
});
