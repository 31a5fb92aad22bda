import { expect, test } from 'vitest';
import { checkRuleset } from '../../src/machine/checks/firewall.js';

/** In the form of `nft list ruleset`. */
function table(name, chains) {
  const lines = Object.entries(chains).map(([chain, rules]) => `\tchain ${chain} {\n\t\t${rules.join('\n\t\t')}\n\t}`);
  return `table ${name} {\n${lines.join('\n\n')}\n}\n`;
}
const drops = (hook) => `type filter hook ${hook} priority filter; policy drop;`;
const ufw = (input, forward) =>
  table('ip filter', {
    INPUT: [drops('input'), 'jump ufw-user-input'],
    FORWARD: [drops('forward'), 'jump ufw-user-forward'],
    'ufw-user-input': ['tcp dport 22 accept', ...input],
    'ufw-user-forward': forward,
  });
const [FROM, TO] = ['iifname', 'oifname'].map((match) => `${match} "skep*" counter packets 0 bytes 0 accept`);
const PORTS = 'meta l4proto tcp tcp dport { 80, 443 } counter packets 0 bytes 0 accept';

test.for([
  ['no rules', '', []],
  ['a fresh ufw', ufw([], []), [/ufw route allow in on/, /^ufw allow in on 'skep\+'/, /^ufw allow 80,443\/tcp/]],
  ['a ufw that only forwards', ufw([PORTS], [FROM, TO]), [/^ufw allow in on/]],
  ['a ufw with every fix', ufw([FROM, PORTS], [FROM, TO]), []],
  ['Docker', table('ip filter', { FORWARD: [drops('forward'), 'jump DOCKER-USER'] }), [/iptables -I DOCKER-USER/]],
  [
    "one's own rules",
    table('inet wall', { arriving: [drops('input'), FROM, 'tcp dport 80 accept'] }),
    [/tcp dport \{ 443 \} accept` to the chain arriving of the table inet wall/],
  ],
])('the fixes for %s', ([, ruleset, fixes]) => {
  const findings = checkRuleset(ruleset, { runsContainers: true, ports: [80, 443] });
  expect(findings.flatMap(({ fix }) => fix ?? [])).toEqual(fixes.map((fix) => expect.stringMatching(fix)));
});

test("the server's TCP port does not count as WireGuard's", () => {
  const fixesFor = (...rules) =>
    checkRuleset(ufw([FROM, ...rules], [FROM, TO]), { runsContainers: true, ports: [8889], udpPort: 8889 }).flatMap(
      ({ fix }) => fix ?? [],
    );
  expect(fixesFor('tcp dport 8889 accept')).toEqual(['ufw allow 8889/udp']);
  expect(fixesFor('tcp dport 8889 accept', 'udp dport 8889 accept')).toEqual([]);
});
