/** It leaves a URL a URL, and JSON text JSON. */
export const REDACTED = 'REDACTED';

export function withoutQuery(url: string): string {
  return url.replace(/\?.*/s, `?${REDACTED}`);
}

/** Takes the user, the password and the query out of every URL in a text, and the query out of every path. */
export function withoutUrlCredentials(text: string): string {
  return text
    .replace(/(?<=:\/\/)[^\s"]+/g, (url) => {
      const address = withoutQuery(url);
      // An image's digest follows an @ too.
      const userEnd = address.replace(/@sha\d+:[0-9a-f]{32,}/, '').lastIndexOf('@');
      return userEnd < 0 ? address : REDACTED + address.slice(userEnd);
    })
    .replace(/\/[^\s"']*/g, (path) => (/\?[\w.-]+=/.test(path) ? withoutQuery(path) : path));
}
