import { hostname } from 'node:os';
import { expect, test } from 'vitest';
import { urlsToShare } from '../../src/cli/identity/admin-client.js';
import { trustFrom } from '../../src/cli/daemons/server-trust.js';

const listen = { host: '0.0.0.0', port: 8889 };

test('a server on every address gives out one of its own, which its certificate names', () => {
  const { hosts, urlsOf } = trustFrom({ listen }, '/data');
  const [url] = urlsOf(listen);
  expect(url).not.toMatch(/\/\/(0\.0\.0\.0|127\.)/);
  expect(hosts).toEqual(expect.arrayContaining([url.slice('https://'.length, -':8889'.length), hostname(), '::1']));
});

test('--advertise replaces that address', () => {
  const advertise = ['https://a.example.com:8889', 'https://[2001:db8::1]:8889'];
  const { hosts, urlsOf } = trustFrom({ listen, advertise }, '/data');
  expect(urlsOf(listen)).toEqual(advertise);
  expect(hosts).toEqual(expect.arrayContaining(['a.example.com', '2001:db8::1', 'localhost']));
});

test("a join command has the servers that the admin was given too, but not the admin's loopback", () => {
  const target = { urls: ['https://127.0.0.1:8889', 'https://a:8889', 'https://b:8889'] };
  expect(urlsToShare(['https://a:8889'], { target })).toEqual(['https://a:8889', 'https://b:8889']);
});
