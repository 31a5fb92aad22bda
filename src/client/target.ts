/** Where a cluster's servers are, and who we are to them. */
export interface Target {
  /** Tried in turn until one is the active server. */
  urls: readonly string[];
  token?: string;
  /**
   * In PEM. `cert` and `key` are ours; `ca` is what the server's certificate must come from, and `servername` the
   * name that it must have, if not the URL's.
   */
  tls?: { ca?: string; cert?: string; key?: string; servername?: string };
}

export function authorizationOf({ token }: Target): Record<string, string> {
  return token === undefined ? {} : { authorization: `Bearer ${token}` };
}
