// Accepts what Go's net/url accepts. The WHATWG parser differs both ways: it refuses port 99999 and allows a bare `%`.

const SCHEME = /^[a-z][a-z0-9+.-]*:/i;
// eslint-disable-next-line no-control-regex -- Go refuses exactly these.
const CONTROL = /[\x00-\x1f\x7f]/;
const BAD_ESCAPE = /%(?![0-9a-f]{2})/i;
const OPTIONAL_PORT = /^(:\d*)?$/;
const NOT_IN_USER = /[^\w.:~!$&'()*+,;=%@-]/;
const HOST_CHARACTER = /[\w.~!$&'()*+,;=:[\]<>"-]/;
const NOT_IN_HOST = /[^\w.~!$&'()*+,;=:[\]<>"%\u0080-\uffff-]/;
/** A host may escape only `%` and bytes beyond ASCII. */
const BAD_HOST_ESCAPE = /%(?!25|[89a-f][0-9a-f])/i;

function cut(text: string, separator: string): [before: string, fromSeparator: string] {
  const at = text.indexOf(separator);
  return at < 0 ? [text, ''] : [text.slice(0, at), text.slice(at)];
}

function isHostName(text: string): boolean {
  return !NOT_IN_HOST.test(text) && !BAD_HOST_ESCAPE.test(text);
}

/** An IPv6 zone may escape a space, and whatever a host may hold unescaped. */
function isZone(text: string): boolean {
  if (NOT_IN_HOST.test(text) || BAD_ESCAPE.test(text)) return false;
  for (const [, hex] of text.matchAll(/%(..)/g)) {
    const character = String.fromCharCode(parseInt(hex!, 16));
    if (character !== '%' && character !== ' ' && !HOST_CHARACTER.test(character)) return false;
  }
  return true;
}

function isHost(host: string): boolean {
  if (!host.startsWith('[')) {
    const colon = host.lastIndexOf(':');
    return (colon < 0 || OPTIONAL_PORT.test(host.slice(colon))) && isHostName(host);
  }
  const close = host.lastIndexOf(']');
  if (close < 0 || !OPTIONAL_PORT.test(host.slice(close + 1))) return false;
  const [address, zone] = cut(host.slice(0, close), '%25');
  return isHostName(address) && isZone(zone);
}

function isAuthority(authority: string): boolean {
  const at = authority.lastIndexOf('@');
  const user = authority.slice(0, Math.max(at, 0));
  return !NOT_IN_USER.test(user) && !BAD_ESCAPE.test(user) && isHost(authority.slice(at + 1));
}

/** Whether the text parses and has a scheme. */
export function isAbsoluteUrl(text: string): boolean {
  const [url, fragment] = cut(text, '#');
  const scheme = SCHEME.exec(url)?.[0];
  if (!scheme || CONTROL.test(url) || BAD_ESCAPE.test(fragment)) return false;
  // Neither a query nor an opaque part, as in `preloaded:NAME`, is looked at.
  const [rest] = cut(url.slice(scheme.length), '?');
  if (!rest.startsWith('/')) return true;
  if (!rest.startsWith('//')) return !BAD_ESCAPE.test(rest);
  const [authority, path] = cut(rest.slice(2), '/');
  return isAuthority(authority) && !BAD_ESCAPE.test(path);
}
