// Each guard finds a break that is planted for it, and lets an addition pass.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { describe, expect, test } from 'vitest';
import { scratch } from '../plugin/support.js';
import { ROOT } from '../support/cluster.js';
import { lostFields, lostValues } from './guards/answers.js';
import { commandBreaks, commandsOf } from './guards/commands.js';
import { schemaBreaks } from './guards/json-schema.js';
import { openApiBreaks, routeBreaks } from './guards/openapi.js';
import { protoBreaks } from './guards/protos.js';
import { typeBreaks } from './guards/types.js';

const jsonIn = (file) => JSON.parse(readFileSync(join(ROOT, file), 'utf8'));

function expectFound(breaks, wanted) {
  if (wanted) expect(breaks.join('\n')).toContain(wanted);
  else expect(breaks).toEqual([]);
}

test('types', (context) => {
  const options = (fields) => `export declare function f(options: { ${fields} }): void`;
  const result = (type) => `export declare function f(): Promise<${type}>`;
  const method = (parameters) => `export declare class C { #private; call(${parameters}): void }`;
  const message = (more) => `export declare function f(m: { $typeName: 'M'; a: string; ${more} }): void`;
  const cases = [
    ['export const a: 1, b: 2', 'export const a: 1', 'b is gone'],
    ['export type T = string', 'export {}', 'T is gone'],
    ['export declare class C {}', 'export interface C {}', 'C is gone'],
    ["export type T = 'a' | 'b'", "export type T = 'a'", 'can no longer be "b"'],
    ['export declare enum E { A = 0, B = 1 }', 'export declare enum E { A = 0, B = 2 }', 'can no longer be 1'],
    ['export declare namespace N { type T = 1 }', 'export declare namespace N { type U = 1 }', 'N.T is gone'],
    [options('a?: string'), options('b?: string'), 'f(options).a is gone'],
    [options('a?: string'), options('a: string'), 'a can no longer be undefined'],
    [options('a?: string'), options('a?: string; b: 1'), 'b is now required'],
    [options('on(e: { a: 1; b: 2 }): void'), options('on(e: { a: 1 }): void'), 'on(e).b is gone'],
    [result('{ a: string }[]'), result('{ a?: string }[]'), 'a may now be undefined'],
    [result('{ a: string }'), result('{ a: number }'), 'a can no longer be string'],
    [result("{ k: 'a'; x: 1 } | { k: 'b'; x: 1 }"), result("{ k: 'a'; x: 1 } | { k: 'b' }"), 'x is gone'],
    [method('a: string | number'), method('a: string'), 'call(a) can no longer be number'],
    [method('a: string'), method('a: string, b: string'), 'needs more arguments'],
    [method('a: Uint8Array'), method('a: Buffer'), 'can no longer be Uint8Array'],
    [
      "export declare function f<T extends 'a' | 'b'>(t: T): T",
      "export declare function f<T extends 'a'>(t: T): T",
      '"b"',
    ],
    ['export const a: 1', 'export const a: 1, b: 2'],
    [options("a: 'x'"), options('a?: string | number; b?: 1')],
    [result("{ a?: 'x' | 'y' }"), result("{ a: 'x' | 'y' | 'z'; b: 1 }")],
    [method('a: string'), method('a: string, b?: string')],
    [message(''), message('b: number')],
  ];
  const [before, after] = [0, 1].map((side) => {
    const root = scratch(context);
    const files = Object.fromEntries(cases.map((_, at) => [`case${at}`, join(root, `${at}.d.ts`)]));
    for (const [at, texts] of cases.entries()) writeFileSync(files[`case${at}`], texts[side]);
    return { root, files };
  });
  const breaks = typeBreaks(before, after);
  for (const [at, [, , wanted]] of cases.entries())
    expectFound(
      breaks.filter((found) => found.startsWith(`case${at}.`)),
      wanted,
    );
});

describe('commands', () => {
  const role = (...choices) => new Option('-r, --role <role>', 'a long text '.repeat(9)).choices(choices);

  function described({ name = 'create <name> [note]', option = role('a', 'b').env('ROLE'), flag = '--json' }) {
    const program = new Command('skep');
    program.command('token').command(name).addOption(option).option(flag, 'print JSON');
    const find = (command, word) => command.commands.find((one) => one.name() === word);
    return commandsOf((words) => words.reduce(find, program).helpInformation());
  }

  test.for([
    [{ name: 'make <name> [note]' }, 'skep token create is gone'],
    [{ name: 'create <name> <note>' }, 'needs more arguments'],
    [{ name: 'create <name>' }, 'takes fewer arguments'],
    [{ flag: '--as-json' }, '--json is gone'],
    [{ flag: '--json <style>' }, 'its value was none'],
    [{ option: role('a').env('ROLE') }, 'no longer takes "b"'],
    [{ option: role('a', 'b') }, 'no longer reads ROLE'],
    [{ option: new Option('--role <role>').env('ROLE') }, '-r is gone'],
    [{ name: 'create [name] [notes...]', option: role('a', 'b', 'c').env('ROLE'), flag: '-j, --json' }],
  ])('case %$', async ([change, wanted]) => {
    expectFound(commandBreaks(await described({}), await described(change)), wanted);
  });
});

describe('routes', () => {
  const applying = ({ paths }) => paths['/api/v1/apps'].post.requestBody.content['application/json'].schema;
  const getting = ({ paths }) => paths['/api/v1/apps/{app}'].get;
  const status = (api) => getting(api).responses[200].content['application/json'].schema;

  test.for([
    ['GET /api/v1/why is gone', (api) => delete api.paths['/api/v1/why']],
    ['parameters.instances is gone', (api) => getting(api).parameters.splice(1)],
    ['request.vars is gone', (api) => delete applying(api).properties.vars],
    ['request.file is now required', (api) => applying(api).required.push('file')],
    ['request.manifest has a new maxLength', (api) => (applying(api).properties.manifest.maxLength = 9)],
    ['response.services[].urls is gone', (api) => delete status(api).properties.services.items.properties.urls],
    ['response.name may now be absent', (api) => (status(api).required = [])],
    ['response.revision may now be string', (api) => (status(api).properties.revision.type = ['integer', 'string'])],
    ['response.state can no longer be "healthy"', (api) => (status(api).properties.state.enum = ['deploying'])],
    ['', (api) => status(api).properties.state.enum.push('new')],
    ['', (api) => (applying(api).properties.new = status(api).properties.new = { type: 'string' })],
  ])('%$: %s', ([wanted, change]) => {
    const after = jsonIn('openapi.json');
    change(after);
    expectFound(openApiBreaks(jsonIn('openapi.json'), after), wanted);
  });

  test('in the list of a server', () => {
    const before = [{ path: '/a', roles: ['reader', 'cell'] }, { path: '/b' }, { path: '/c/:old', roles: ['cell'] }];
    const after = [{ path: '/a', roles: ['cell'] }, { path: '/c/:new', roles: 'anyone' }, { path: '/d' }];
    expect(routeBreaks(before, after)).toEqual(['POST /a is no longer open to reader', 'POST /b is gone']);
  });
});

describe('manifest keys', () => {
  const service = (schema) => schema.properties.services.additionalProperties;
  const names = (schema) => schema.properties.services.propertyNames;

  test.for([
    ['services.*.health.http is gone', (schema) => delete service(schema).properties.health.properties.http],
    ['command can no longer be array', (schema) => (service(schema).properties.command = { type: 'string' })],
    ['port has a new maximum', (schema) => (service(schema).properties.port.maximum = 1000)],
    ['services.*.image is now required', (schema) => (service(schema).required = ['image'])],
    ["services's keys has a new pattern", (schema) => (names(schema).pattern = '^a')],
    ["services's keys has a new pattern", (schema) => (names(schema).pattern = '^[a-z0-9][\\w-]{0,40}$')],
    ['', (schema) => (names(schema).pattern = '^[\\w.-]{1,99}$')],
    ['', (schema) => (service(schema).properties.new = { type: 'string' })],
    ['', (schema) => (service(schema).properties.image = { anyOf: [{ type: 'object' }, { type: 'string' }] })],
  ])('%$: %s', ([wanted, change]) => {
    const after = jsonIn('skep.schema.json');
    change(after);
    expectFound(schemaBreaks(jsonIn('skep.schema.json'), after, 'input', 'skep.yaml'), wanted);
  });
});

test.for([
  ['', 'was deleted'],
  ['string check_failures = $1;', 'changed type'],
  ['$&\n  bool new = 9999;', ''],
])('proto fields: %j', ([replacement, wanted], context) => {
  const after = scratch(context);
  cpSync(join(ROOT, 'proto'), after, { recursive: true });
  const file = join(after, 'bbs/policy.proto');
  writeFileSync(file, readFileSync(file, 'utf8').replace(/\w+ check_failures = (\d+).*;/, replacement));
  expectFound(protoBreaks(join(ROOT, 'proto'), after), wanted);
});

test('answers', () => {
  const before = { runs: [{ id: 'a', exitCode: 1 }, { id: 'b' }] };
  const grown = { runs: [{ id: 'c' }, { id: 'b', by: 'ann' }, { id: 'a', exitCode: 1 }], more: true };
  expect([lostFields(before, grown, ''), lostValues(before, grown, '')]).toEqual([[], []]);
  const changed = { runs: [{ id: 'a', exitCode: '1' }] };
  expect(lostFields(before, changed, '')).toEqual(['.runs[].exitCode: number is gone']);
  expect(lostValues(before, changed, '')).toEqual([
    '.runs[0].exitCode was 1, and is "1"',
    '.runs[1] was {"id":"b"}, and is undefined',
  ]);
});
