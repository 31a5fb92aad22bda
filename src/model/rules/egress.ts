import { isCidr, parseIp } from '../go/ip.js';
import { isNil } from '../go/nil.js';
import type { SecurityGroupRule } from '../schemas.js';
import type { Faults } from './faults.js';

const INVALID_IP = 'Invalid IP';

function checkRange(firstText: string, lastText: string, faults: Faults): void {
  const [first, last] = [parseIp(firstText), parseIp(lastText)];
  if (!first || !last) return faults.add(INVALID_IP);
  // Diego reports a backward range once for each higher byte, up to the first lower one.
  for (let at = 0; at < first.length && first[at]! >= last[at]!; at++) {
    if (first[at]! > last[at]!) faults.add(INVALID_IP);
  }
}

function checkDestination(destination: string, faults: Faults): void {
  const at = destination.search(/[-/]/);
  if (destination[at] === '-') checkRange(destination.slice(0, at), destination.slice(at + 1), faults);
  else if (at < 0 && !parseIp(destination)) faults.add(INVALID_IP);
  else if (at >= 0 && !isCidr(destination)) faults.add(`invalid CIDR address: ${destination}`);
}

function checkDestinations(destinations: string[], faults: Faults): void {
  if (destinations.length === 0) faults.add('Must have at least 1 destination');
  for (const entry of destinations) {
    for (const destination of faults.era === '2016' ? [entry] : entry.split(',')) checkDestination(destination, faults);
  }
}

function checkPorts({ ports, portRange }: SecurityGroupRule, faults: Faults): void {
  if (!portRange && isNil(ports)) return faults.add('Missing required field: ports or port_range');
  if (portRange && !isNil(ports)) return faults.add('Invalid: ports and port_range provided');
  if (portRange) {
    faults.invalidIf(portRange.start < 1, 'port_range');
    faults.invalidIf(portRange.end < 1, 'port_range');
    faults.invalidIf(portRange.start > portRange.end, 'port_range');
  } else {
    faults.invalidIf(ports.length === 0, 'ports');
    for (const port of ports) faults.invalidIf(port < 1, 'ports');
  }
}

function checkProtocol(rule: SecurityGroupRule, faults: Faults): void {
  const { protocol, icmpInfo } = rule;
  const isIcmp = protocol === 'icmp' || (protocol === 'icmpv6' && faults.era === 'current');
  if (protocol === 'tcp' || protocol === 'udp') {
    checkPorts(rule, faults);
  } else if (isIcmp || protocol === 'all') {
    faults.invalidIf(Boolean(rule.portRange), 'port_range');
    faults.invalidIf(!isNil(rule.ports), 'ports');
  } else {
    return faults.invalid('protocol');
  }
  faults.invalidIf(isIcmp !== Boolean(icmpInfo), protocol === 'icmpv6' ? 'icmpv6_info' : 'icmp_info');
  if (faults.era === '2016') faults.invalidIf(rule.log && (protocol === 'udp' || isIcmp), 'log');
}

export function checkEgressRule(rule: SecurityGroupRule, faults: Faults): void {
  checkProtocol(rule, faults);
  const wrong = faults.of(rule.destinations, checkDestinations);
  if (wrong.length > 0) faults.invalid(`destinations [ ${wrong.join(', ')} ]`);
}
