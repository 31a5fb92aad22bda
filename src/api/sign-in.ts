/** The token goes in the fragment, which a browser sends to no server and the page removes at once. */
export function signInLink(serverUrl: string, token: string | undefined): string {
  return `${serverUrl}/ui/${token === undefined ? '' : `#token=${encodeURIComponent(token)}`}`;
}

/** The type of error with which `skep ui` tells the page that the server refuses its own credentials. */
export const ACCESS_ENDED = 'AccessEnded';
