// Reads the machine's rules for what commonly stops a cluster. It does not follow a packet through them.
import { failure, type Finding, orOk, warning } from './finding.js';

export interface FirewallNeeds {
  readonly runsContainers: boolean;
  /** TCP ports that other machines dial. */
  readonly ports: readonly number[];
  /** WireGuard's. */
  readonly udpPort?: number;
}

interface Table {
  /** Its family and name. */
  readonly name: string;
  readonly text: string;
}

function droppingChain({ text }: Table, hook: string): string | undefined {
  return new RegExp(`chain (\\S+) \\{\\s*type filter hook ${hook} [^\\n]*policy drop`).exec(text)?.[1];
}

const isUfw = ({ text }: Table): boolean => text.includes('ufw-');

function forwardingFix(table: Table, chain: string): string {
  if (isUfw(table)) return "ufw route allow in on 'skep+' && ufw route allow out on 'skep+'";
  if (table.text.includes('DOCKER-USER')) {
    return "at each boot: iptables -I DOCKER-USER -i 'skep+' -j ACCEPT && iptables -I DOCKER-USER -o 'skep+' -j ACCEPT";
  }
  return `add \`iifname "skep*" accept\` and \`oifname "skep*" accept\` to the chain ${chain} of the table ${table.name}`;
}

/** Containers reach the router's private ports, and the machine's name server, through its input. */
function admitsContainers({ text }: Table, input: string): boolean {
  return [...text.matchAll(/chain (\S+) \{$(.*?)^\s*\}$/gms)].some(
    ([, name, rules]) => (name === input || /input/i.test(name!)) && rules!.includes('iifname "skep'),
  );
}

function checkTable(table: Table, { runsContainers, ports, udpPort }: FirewallNeeds): Finding[] {
  const findings: Finding[] = [];
  const [forward, input] = [droppingChain(table, 'forward'), droppingChain(table, 'input')];
  if (runsContainers && forward && !table.text.includes('oifname "skep')) {
    const detail = `the table ${table.name} drops forwarded packets, which cuts containers off from other machines`;
    findings.push(failure('firewall', detail, forwardingFix(table, forward)));
  }
  if (runsContainers && input && !admitsContainers(table, input)) {
    const detail = `the table ${table.name} keeps containers from this machine's router, and so from other services`;
    const rule = `add \`iifname "skep*" accept\` to the chain ${input} of the table ${table.name}`;
    findings.push(failure('firewall', detail, isUfw(table) ? "ufw allow in on 'skep+'" : rule));
  }
  if (!input) return findings;
  for (const [protocol, wanted] of [
    ['tcp', ports],
    ['udp', udpPort ? [udpPort] : []],
  ] as const) {
    const isOpen = (port: number): boolean =>
      new RegExp(`\\b(${protocol}|th) [^\\n]*?dports? [^\\n]*?\\b${port}\\b`).test(table.text);
    const closed = wanted.filter((port) => !isOpen(port));
    if (closed.length === 0) continue;
    const fix = isUfw(table)
      ? `ufw allow ${closed.join()}/${protocol}`
      : `add \`${protocol} dport { ${closed.join(', ')} } accept\` to the chain ${input} of the table ${table.name}`;
    const detail = `the table ${table.name} has no rule that lets in ${protocol.toUpperCase()} port ${closed.join(', ')}`;
    findings.push(warning('firewall', detail, fix));
  }
  return findings;
}

/** `ruleset` is what `nft list ruleset` prints, which includes the rules of iptables, ufw and Docker. */
export function checkRuleset(ruleset: string, needs: FirewallNeeds): Finding[] {
  const tables = [...ruleset.matchAll(/^table ((?:ip|inet) \S+) \{$.*?^\}/gms)];
  const findings = tables.flatMap(([text, name]) => checkTable({ name: name!, text }, needs));
  return orOk(findings, 'firewall', 'no rule of this machine stands in the way');
}
