// Accepts what Go's net.ParseIP and net.ParseCIDR accept: no zones, no leading zeros in IPv4, no short forms.

const IPV4_IN_IPV6 = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 255];
const LONGEST_ADDRESS = 45;
const BYTE = /(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)/.source;
const IPV4 = new RegExp(`^${BYTE}\\.${BYTE}\\.${BYTE}\\.${BYTE}$`);

function parseIpv4(text: string): number[] | undefined {
  return IPV4.exec(text)?.slice(1).map(Number);
}

function parseGroups(text: string, endsAddress: boolean): number[] | undefined {
  const groups = text === '' ? [] : text.split(':');
  const tail = endsAddress && groups.at(-1)?.includes('.') ? parseIpv4(groups.pop()!) : [];
  if (!tail || !groups.every((group) => /^[0-9a-f]{1,4}$/i.test(group))) return undefined;
  return [...groups.map((group) => parseInt(group, 16)).flatMap((value) => [value >> 8, value & 255]), ...tail];
}

function parseIpv6(text: string): number[] | undefined {
  const [before = '', after, ...more] = text.split('::');
  const head = parseGroups(before, after === undefined);
  if (after === undefined) return head?.length === 16 ? head : undefined;
  const tail = parseGroups(after, true);
  if (!head || !tail || more.length > 0) return undefined;
  const zeros = 16 - head.length - tail.length;
  return zeros > 0 ? [...head, ...new Array<number>(zeros).fill(0), ...tail] : undefined;
}

/** The 16 bytes of an address. An IPv4 address is mapped into IPv6. */
export function parseIp(text: string): number[] | undefined {
  if (text.length > LONGEST_ADDRESS) return undefined;
  if (text.includes(':')) return parseIpv6(text);
  const bytes = parseIpv4(text);
  return bytes && IPV4_IN_IPV6.concat(bytes);
}

export function isCidr(text: string): boolean {
  const [, address, bits] = /^([^/]*)\/(\d+)$/.exec(text) ?? [];
  if (address === undefined || !parseIp(address)) return false;
  return Number(bits) <= (address.includes(':') ? 128 : 32);
}
