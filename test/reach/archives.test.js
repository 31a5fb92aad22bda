// What a workload may send in place of the files that `skep cp` asked for.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { Header } from 'tar';
import { expect, test } from 'vitest';
import { receive } from '../../src/cli/tunnels/local-files.js';
import { sandbox } from '../support/cluster.js';

function archiveOf(entries) {
  const headers = entries.map((fields) => new Header({ type: 'File', mode: 0o777, size: 0, ...fields }));
  for (const header of headers) header.encode();
  return [Buffer.concat([...headers.map(({ block }) => block), Buffer.alloc(1024)])];
}

const link = (path, linkpath, type = 'SymbolicLink') => ({ path, linkpath, type });

test.each([
  ['a path that climbs', () => [{ path: '../../outside/new' }], /leads out/],
  ['a file behind a link', (outside) => [link('top/a', outside), { path: 'top/a/new' }], /behind the link/],
  ['a hard link to a file outside', (outside) => [link('top/a', `${outside}/kept`, 'Link')], /no file of the archive/],
  ['a link in place of the folder', (outside) => [link('top', outside)], /something other than/],
  ['a second name', () => [{ path: 'top' }, { path: '.bashrc' }], /something other than/],
])('%s is refused, and nothing is written', async (_, entries, message) => {
  const box = sandbox();
  const [outside, folder, staging] = ['outside', 'into', 'into/staging'].map(box.scratch);
  fs.writeFileSync(join(outside, 'kept'), '');
  await expect(receive(archiveOf(entries(outside)), { staging, folder, name: 'copy' })).rejects.toThrow(message);
  expect([fs.readdirSync(outside), fs.readdirSync(folder)]).toEqual([['kept'], ['staging']]);
});

test('the archive chooses neither the name nor a set-user-id bit', async () => {
  const [folder, staging] = ['into', 'into/staging'].map(sandbox().scratch);
  await receive(archiveOf([{ path: '.bashrc', mode: 0o4755 }]), { staging, folder, name: 'copy' });
  expect(fs.readdirSync(folder)).toEqual(['copy', 'staging']);
  expect(fs.statSync(join(folder, 'copy')).mode & 0o7777).toBe(0o755);
});
