// A provider's address, as in Terraform: [HOST/][NAMESPACE/]TYPE.

export const DEFAULT_PROVIDER_REGISTRY = 'registry.opentofu.org';

const PART = /^[a-z0-9]([a-z0-9-]{0,62}[a-z0-9])?$/;
const HOST = /^[\p{L}\p{N}]([\p{L}\p{N}.-]{0,251}[\p{L}\p{N}])?(:\d{1,5})?$/u;

/** In the form in which hosts are compared: lower case, Punycode, and without the port 443. */
export function providerHost(written: string): string | undefined {
  return HOST.test(written) && URL.canParse(`https://${written}`) ? new URL(`https://${written}`).host : undefined;
}

/** As HOST/NAMESPACE/TYPE. Undefined if it is no address. */
export function fullSource(written: string): string | undefined {
  const [type = '', namespace = 'hashicorp', given = DEFAULT_PROVIDER_REGISTRY, ...rest] = written
    .trim()
    .toLowerCase()
    .split('/')
    .reverse();
  const host = providerHost(given);
  return host && rest.length === 0 && PART.test(namespace) && PART.test(type)
    ? `${host}/${namespace}/${type}`
    : undefined;
}

export function partsOf(source: string): { host: string; namespace: string; type: string } {
  const [host = '', namespace = '', type = ''] = source.split('/');
  return { host, namespace, type };
}
