import { expect, test } from 'vitest';
import { needsOfDockerfile } from '../../src/cell/builds/dockerfile.js';

test.each([
  ['ARG V=1\nFROM node:${V}', {}, ['node:1']],
  ['ARG V=1\nFROM node:$V', { V: '2' }, ['node:2']],
  ['ARG A=no B=de NOTE="not A=x"\nFROM $A$B', {}, ['node']],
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

test.each([
  ['${V%.*}', '3.12'],
  ['${V%%.*}', '3'],
  ['${V#3.}', '12.1'],
  ['${V#*.}', '12.1'],
  ['${V##*.}', '1'],
  ['${V%-slim}', '3.12.1'],
  ['${V/./-}', '3-12.1'],
  ['${V//./}', '3121'],
  ['${V:?is needed}', '3.12.1'],
])('the tag %s is %s', (written, tag) => {
  const text = `ARG V=3.12.1\nARG TAG="${written}"\nFROM python:$TAG`;
  expect(needsOfDockerfile(text, '', {}).images).toEqual([`python:${tag}`]);
});

test.each([
  ['FORM a', 'line 1 of the Dockerfile starts with "FORM", which is no instruction'],
  ['FROM a\r\n\r\nRUNN x\r\n', 'line 3 of the Dockerfile starts with "RUNN"'],
  ['FROM a\nRUN apk update &&\n  apk add b', /line 3 .* "apk".* must end in a backslash/],
  ['ARG V\nFROM node:$V', /line 2 .*"node:\$V".* "node:".*build\.args/],
  ['ARG BASE\nFROM ${BASE}', /line 2 .*build\.args/],
])('%j is refused with its line', (text, fault) => {
  expect(() => needsOfDockerfile(text, '', {})).toThrow(fault);
});

test.each([
  'from a\nrun b \\  \r\n  # comment\r\n\r\n  c\nonbuild run d\nmaintainer me',
  '# escape=`\nFROM a\nRUN b `\n  c',
  'FROM a\nRUN cat << END >/b\nc\nEND',
  'FROM a\nRUN b\\\n  c\nENV\\\n  D=e',
])('%j has no unknown instruction', (text) => {
  expect(needsOfDockerfile(text, '', {}).images).toEqual(['a']);
});

test('the plain paths that needed stages copy are listed', () => {
  const text = `FROM a AS unused
COPY unused /
FROM a
COPY --chown=app .env ./lib/ /app/
ADD ["data", "/data"]
COPY *.json $NAME "a b" /
COPY --from=b other /
COPY --link \\
  --from=b --chown=app other /
ADD https://example.com/a git@example.com:a /
COPY <<END /note
text
END`;
  expect(needsOfDockerfile(text, '', {}).copies).toEqual([
    { path: '.env', line: 3 },
    { path: './lib/', line: 3 },
    { path: 'data', line: 4 },
  ]);
});
