// Edges that the recorded vectors and scenarios leave out.
import { expect, test } from 'vitest';
import { fromJSON, restartCalculator, run, validate } from '../../src/model/index.js';

const faultsOf = (type, message, era) => validate(type, message, { era })?.message;

test.each([
  ['docker:///busybox#1.36', true],
  ['preloaded:a b%zz', true],
  ['http://host:99999', true],
  ['http://host:', true],
  ['http://h/p?q=%zz', true],
  ['http://u:p@w@hôte/a b', true],
  ['http://[fe80::1%25en%200]:80', true],
  ['http://h%C3%A9', true],
  ['x:#\n', true],
  ['x:', true],
  ['1x://h', false],
  [' x://h', false],
  ['://h', false],
  ['x:\n', false],
  ['x:a#%zz', false],
  ['docker://busybox:latest', false],
  ['http://a b', false],
  ['http://h%41', false],
  ['http://h/%', false],
  ['http://é@h', false],
  ['http://[::1', false],
  ['http://[::1]x', false],
  ['http://[::1%25%2f]', false],
])("Go's verdict on the URL %j is %s", (rootFs, valid) => {
  expect(faultsOf('DesiredLRPResource', { rootFs })).toBe(valid ? undefined : 'Invalid field: rootfs');
});

test.each([
  ['::', undefined],
  ['1:2:3:4:5:6:7::', undefined],
  ['::ffff:1.2.3.4/120', undefined],
  ['1:2:3:4:5:6:1.2.3.4', undefined],
  ['10.0.0.1/008', undefined],
  ['::1-0.0.0.0', undefined],
  ['1.2.3.4,5.6.7.8', undefined],
  ['01.2.3.4', 'Invalid IP'],
  ['1.2.3', 'Invalid IP'],
  ['1.2.3.4 ', 'Invalid IP'],
  ['fe80::1%eth0', 'Invalid IP'],
  ['1:2:3:4::5:6:7:8', 'Invalid IP'],
  ['1::2::3', 'Invalid IP'],
  [':::', 'Invalid IP'],
  ['00001::', 'Invalid IP'],
  ['1.2.3.4::', 'Invalid IP'],
  ['9.9.1.9-1.1.2.1', 'Invalid IP, Invalid IP'],
  ['1.2.3.4/33', 'invalid CIDR address: 1.2.3.4/33'],
  ['1.2.3.4/+8', 'invalid CIDR address: 1.2.3.4/+8'],
])('the destination %j', (destination, fault) => {
  const rule = { protocol: 'all', destinations: [destination] };
  expect(faultsOf('SecurityGroupRule', rule)).toBe(fault && `Invalid field: destinations [ ${fault} ]`);
});

test('an annotation is measured in bytes', () => {
  expect(faultsOf('DesiredLRPUpdate', { annotation: 'é'.repeat(5120) })).toBeUndefined();
  expect(faultsOf('DesiredLRPUpdate', { annotation: 'é'.repeat(5121) })).toBe('Invalid field: annotation');
});

test('what crashes Diego is a fault', () => {
  expect(faultsOf('UpdateDesiredLRPRequest', { processGuid: 'p' })).toBe('Invalid field: update');
  expect(faultsOf('SerialAction', { actions: [run({ path: 'p', user: 'u' }), {}] })).toBe(
    'Invalid field: inner-action',
  );
  expect(faultsOf('DesiredLRPUpdate', fromJSON('DesiredLRPUpdate', '{"routes":{"r":null}}'))).toBe(
    'Invalid field: routes',
  );
});

test('the list of faults is bounded', () => {
  expect(validate('SerialAction', { actions: Array(5000).fill({}) }).faults).toHaveLength(1000);
});

test.each([
  [0n, '0s'],
  [1500n, '1.5µs'],
  [29_999_999_999n, '29.999999999s'],
  [-3_610_000_000_000n, '-1h0m10s'],
])('a longest back-off of %s ns is too short', (maxBackoffNs, shown) => {
  expect(faultsOf('RestartCalculator', restartCalculator({ maxBackoffNs }))).toBe(
    `MaxBackoffDuration '${shown}' must be larger than CrashBackoffMinDuration '30s'`,
  );
});

test('an unknown era is refused, not taken for the current one', () => {
  expect(() => faultsOf('Task', {}, 2016)).toThrow("era is '2016' or 'current', not number 2016");
});
