import { readFileSync } from 'node:fs';
import fc from '../support/seeded.js';
import { describe, expect, test } from 'vitest';
import { describeFaults } from '../../src/manifest/faults.js';
import { same } from '../../src/manifest/manifest.js';
import { readManifest } from '../../src/manifest/read.js';

const CLEAN = `app: shop
env:
  GREETING: grüß dich
services:
  web:
    command: node server.js
    instances: 3
    memory: 256MB
    port: 8080
    health: { http: /healthz, interval: 1m30s }
    stop: { signal: SIGINT, timeout: 5s }
    files:
      motd.txt: |
        one
        two
jobs:
  migrate: { command: [node, migrate.js, 007], memory: 256MB }
`;

function manifestOf(content, options) {
  const reading = readManifest(content, options);
  if (!reading.ok) throw new Error(describeFaults('skep.yaml', reading.faults));
  return reading.manifest;
}

function faultsOf(content, options) {
  return (readManifest(content, options).faults ?? []).map(({ line, key, cause }) => `${line} ${key}: ${cause}`);
}

const withService = (fields) => `app: a\nservices:\n  web: { command: x, ${fields} }\n`;
const specOf = (fields) => manifestOf(withService(fields)).services[0].spec;

test('a manifest becomes specs', () => {
  const env = [['GREETING', 'grüß dich']];
  expect(manifestOf(CLEAN)).toEqual({
    app: 'shop',
    services: [
      {
        name: 'web',
        instances: 3,
        spec: {
          command: ['/bin/sh', '-c', 'node server.js'],
          memoryMb: 256,
          port: 8080,
          health: { http: '/healthz', intervalMs: 90_000 },
          stopSignal: 'SIGINT',
          stopTimeoutMs: 5000,
          env,
          files: [['motd.txt', 'one\ntwo\n']],
        },
      },
    ],
    jobs: [{ name: 'migrate', spec: { command: ['node', 'migrate.js', '007'], memoryMb: 256, env, files: [] } }],
  });
});

test.each([
  ['a byte-order mark', Buffer.from(`\ufeff${CLEAN}`)],
  ['CRLF', Buffer.from(CLEAN.replaceAll('\n', '\r\n'))],
  ['UTF-16LE and CRLF', Buffer.from(`\ufeff${CLEAN.replaceAll('\n', '\r\n')}`, 'utf16le')],
  ['UTF-16BE', Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16()],
  ['UTF-16 without a mark', Buffer.from(CLEAN, 'utf16le')],
  ['document markers', `%YAML 1.1\n---\n${CLEAN}...\n`],
  ['an anchor', CLEAN.replace('memory: 256MB\n', 'memory: &m 256MB\n').replace('memory: 256MB }', 'memory: *m }')],
  [
    'merge keys',
    `x-a: &a { memory: 256MB, command: other }\nx-b: &b { memory: 1GB, disk: 1GB }\n${CLEAN}`
      .replace('    memory: 256MB\n', '    <<: *a\n')
      .replace('007], memory: 256MB }', '007], <<: [*a, *b], disk: null }'),
  ],
])('%s gives the same manifest', (_, content) => {
  expect(manifestOf(content)).toEqual(manifestOf(CLEAN));
});

test('JSON works, tabs and all', () => {
  const json = JSON.stringify({ $schema: 'x', app: 'a', services: { web: { command: 'x', port: 80 } } }, null, '\t');
  expect(manifestOf(json)).toEqual(manifestOf(withService('port: 80')));
});

test("the example's manifest has no fault", () => {
  expect(faultsOf(readFileSync('examples/hello/skep.yaml'))).toEqual([]);
});

test('env keeps the text as typed', () => {
  const { env } = specOf('env: { A: 1.10, B: 007, C: no, D: null, E: , F: 0x1F, G: !!str 1e3, H: "" }');
  expect(env.map(([, value]) => value)).toEqual(['1.10', '007', 'no', 'null', '', '0x1F', '1e3', '']);
});

test('the order of keys is no change, and a value is', () => {
  const spec = specOf('env: { A: 1, B: 2 }, memory: 1GB');
  expect(same(spec, JSON.parse(JSON.stringify(specOf('memory: 1024mi, env: { B: 2, A: 1 }'))))).toBe(true);
  expect(same(spec, specOf('env: { A: 1, B: 3 }, memory: 1GB'))).toBe(false);
});

test.each([
  ['256M', 256],
  ['256mb', 256],
  ['256Mi', 256],
  ['256 MiB', 256],
  ['1.5 GB', 1536],
  ['1k', 1],
  ['2 gigabytes', 2048],
])('the size %s', (text, memoryMb) => {
  expect(specOf(`memory: ${text}`).memoryMb).toBe(memoryMb);
});

test.each([
  ['90s', 90_000],
  ['1H30M', 5_400_000],
  ['1h 30m', 5_400_000],
  ['1.5 minutes', 90_000],
  ['250ms', 250],
  ['0', 0],
])('the duration %s', (text, ms) => {
  expect(specOf(`stop: { timeout: ${text} }`).stopTimeoutMs).toBe(ms);
});

describe('vars', () => {
  const text = `app: shop-\${{ vars.stage }}
vars: { stage: test, count: 1 }
services:
  web:
    command: echo $\${{ vars.stage }} \${HOME} \${{vars.stage}}
    instances: \${{ vars.count }}
`;

  test('stand inside any value, and $${{ is literal', () => {
    const { app, services } = manifestOf(text, { vars: { count: '4' } });
    expect([app, services[0].instances]).toEqual(['shop-test', 4]);
    expect(services[0].spec.command[2]).toBe('echo ${{ vars.stage }} ${HOME} test');
  });

  test('hold text, which is not read again', () => {
    const { app, services } = manifestOf(text, { app: 'other', vars: { stage: '$& ${{ vars.count }}\nx: y' } });
    expect(app).toBe('other');
    expect(services[0].spec.command[2]).toContain('${HOME} $& ${{ vars.count }}\nx: y');
  });

  test('must be declared, and have a value', () => {
    expect(faultsOf(text.replace('count: 1', 'count: '), { vars: { stag: 'x' } })).toEqual([
      '2 vars.count: has no default, so give it with --var count=VALUE',
      '2 vars.stag: is given with --var, but not declared under "vars"',
    ]);
  });
});

describe('faults', () => {
  test('come all at once, each with its line', () => {
    const text = `app: My Shop
services:
  Web:
    comand: x
    instances: 100001
    memory: 256
    source: ./gone
  db:
    command: y
    command: z
    health: { http: /up }
    port: \${{ vars.port }}
    paths: [a]
jobs:
  db: { command: [], files: { ../x: y } }
`;
    expect(faultsOf(text, { checkSource: (source) => `no folder ${source}` })).toEqual([
      expect.stringMatching(/^1 app: must be a name .* not "My Shop"$/),
      expect.stringMatching(/^3 services.Web: is not a valid name/),
      expect.stringMatching(/^3 services.Web.command: is required/),
      '4 services.Web.comand: unknown key; did you mean "command"?',
      '5 services.Web.instances: must be a whole number from 0 to 100,000, per-cell, or { min, max, cpu }, not "100001"',
      '6 services.Web.memory: must be a size with a unit, such as 256MB or 1.5GB, not "256"',
      '7 services.Web.source: no folder ./gone',
      '10 services.db.command: this key is already set on line 9',
      '12 services.db.port: the var "port" is not declared under "vars"',
      expect.stringMatching(/^13 services.db.paths: unknown key; the nearest is "/),
      '15 jobs.db.command: is empty',
      '15 jobs.db.files."../x": the path of a file cannot contain ".."',
      '15 jobs.db: a service has this name too',
    ]);
  });

  const laughs = Array.from({ length: 12 }, (_, at) => `x-${at + 1}: &a${at + 1} [${`*a${at},`.repeat(9)}]`).join('\n');

  test.each([
    ['an empty file', '# nothing\n', /^1 : the file is empty/],
    ['no work', 'app: a\n', /^1 : the app has no "services" and no "jobs"/],
    ['a tab', 'app: a\nservices:\n\tweb: {}\n', /^3 : not valid YAML: .* tab/],
    ['a no-break space', 'app:\u00a0a\nservices: {}\n', /^1 : .* no-break space/],
    ['two documents', `${withService('')}---\napp: b\n`, /^4 : .* second document/],
    ['Latin-1', Buffer.from('app: a\n# grüß\n', 'latin1'), /^2 : this line is not valid UTF-8/],
    ['a missing anchor', withService('env: *nope'), /^3 : services.web.env: no anchor "&nope"/],
    ['a tag by accident', withService('env: { A: !important x }'), /^3 : put quotes around/],
    ['a check without a port', withService('health: { http: / }'), /health: needs a "port"/],
    ['two checks', withService('port: 1, health: { http: /, tcp: true }'), /one kind of check/],
    ['another PORT', withService('port: 1, env: { PORT: 2 }'), /PORT: is set by skep/],
    ['an open reference', withService('env: { A: "${{ vars.a" }'), /no closing/],
    ['env as a list', withService('env: [A=1]'), /env: must be a mapping such as .* not a list/],
    ['a NUL', withService('env: { A: "\\0" }'), /NUL/],
    ['__proto__', withService('env: { __proto__: x }'), /"__proto__" cannot be a key/],
    ['a long file', `${withService('')}#${'x'.repeat(2 ** 20)}`, /at most 1 MiB$/],
    ['aliases that multiply', `x-0: &a0 text\n${laughs}`, /at most 1 MiB, with its aliases expanded/],
    [
      'vars that multiply',
      `vars: { a: ${'x'.repeat(10_000)} }\n${withService(`build: "${'${{ vars.a }}'.repeat(200)}"`)}`,
      /at most 1 MiB, with its vars/,
    ],
    ['deep nesting', `app: a\nx-a: ${'['.repeat(500_000)}`, /^2 : .* at most 64 levels/],
    ['an alias of itself', 'x-a: &a { <<: *a }', /at most 64 levels/],
  ])('%s', (_, content, fault) => {
    expect(faultsOf(content)[0]).toMatch(fault);
  });

  test('64 levels are allowed, and 65 are not', () => {
    const nested = (levels) => `${withService('')}x-a: ${'['.repeat(levels - 1)}a${']'.repeat(levels - 1)}`;
    expect([faultsOf(nested(64)).length, faultsOf(nested(65)).length]).toEqual([0, 1]);
  });

  test('no damage to a manifest makes the reader throw', () => {
    const piece = fc.constantFrom(...'{}[]:,-?&*!|>"\'#\n\t ', '<<: ', '${{', '&a ', '*a', 'null', '');
    const edits = fc.array(fc.tuple(fc.nat(CLEAN.length), fc.nat(12), piece), { maxLength: 4 });
    fc.assert(
      fc.property(edits, (changes) => {
        const text = changes.reduce((all, [at, cut, put]) => all.slice(0, at) + put + all.slice(at + cut), CLEAN);
        const reading = readManifest(text);
        expect(reading.ok || reading.faults.every(({ line, cause }) => line >= 1 && cause !== '')).toBe(true);
      }),
      { numRuns: 1000 },
    );
  });
});
