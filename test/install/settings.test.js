import { describe, expect, test } from 'vitest';
import { settingsFrom } from '../../src/machine/hand-written.js';
import { parseSettings, withSettings } from '../../src/machine/settings.js';

describe('a settings file', () => {
  test.for([
    ['A=1\r\nB=2\r\n', { A: '1', B: '2' }],
    ['# A=1\n; B=2\n\n  C = 3  ', { C: '3' }],
    ['A="x y"\nB=\'$x \\y\'\nC=p#ss', { A: 'x y', B: '$x \\y', C: 'p#ss' }],
    ['A=1\nA=2\n', { A: '2' }],
  ])('%j is read as systemd reads it', ([text, settings]) => {
    expect(parseSettings(text)).toEqual(settings);
  });

  test.for(['postgres://u:p%40@h/d?a=b&c', 'a "b" \\ $c `d`', ''])('gives back the value %j', (value) => {
    expect(parseSettings(withSettings('', { A: value }))).toEqual({ A: value });
  });

  test("keeps the operator's own lines, also without a last line break", () => {
    expect(withSettings('# why\nA=1\nB="2"', { A: '3', B: '2', C: undefined })).toBe('# why\nB="2"\nA=3\n');
  });
});

describe('a hand-written unit', () => {
  function settingsOf(role, command, { files = '', ...unit } = {}) {
    const ExecStart = `{ path=/usr/bin/env ; argv[]=${command} ; ignore_errors=no ; start_time=[n/a] }`;
    return parseSettings(settingsFrom(role, { ExecStart, Environment: '', User: '', ...unit }, files));
  }

  test('gives its flags, variables and files, without the join token', () => {
    const command =
      '/usr/bin/env skep cell --label a=1 --label=b=2 --allow-privileged --data-dir /srv/my cell --zone ${Z}';
    const unit = {
      Environment: 'Z=east "NOTE=a b"',
      User: 'deploy',
      files: 'SKEP_JOIN_TOKEN=x\nSKEP_ADDRESS=10.0.0.6\n',
    };
    expect(settingsOf('cell', command, unit)).toEqual({
      Z: 'east',
      NOTE: 'a b',
      SKEP_ADDRESS: '10.0.0.6',
      SKEP_LABEL: 'a=1,b=2',
      SKEP_ALLOW_PRIVILEGED: 'true',
      SKEP_DATA_DIR: '/srv/my cell',
      SKEP_ZONE: 'east',
      SKEP_RUN_AS: 'deploy',
    });
  });

  test.for([
    ['/bin/sh -c exec skep server --data-dir /srv/a', 'a plain `skep server`'],
    ['/usr/local/bin/start-skep', 'a plain `skep server`'],
    ['/usr/bin/node /srv/skep/dist/cli/skep.js server', 'name its data folder'],
    ['/usr/bin/skep server --data-dir /home/ann/skep', 'cannot see /home/ann/skep'],
  ])('is refused with %s', ([command, why]) => {
    expect(() => settingsOf('server', command)).toThrow(why);
  });
});
