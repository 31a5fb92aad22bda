import { savedStore, Store } from '../store.js';

/** Not a cookie: a browser would send that to every port of this host, workloads included, and from any page. */
export const token = savedStore('token');
/** The server wants a token, or another one. */
export const isRefused = new Store(false);
/** Why, once the server refuses the credentials of the `skep ui` that serves this page. */
export const accessEnded = new Store<string | undefined>(undefined);
/** Set while the server does not answer. */
export const outage = new Store<{ sinceMs: number; cause: string } | undefined>(undefined);
/** Counts what this page has changed, so that all it shows is read again at once. */
export const writes = new Store(0);

token.listen(() => {
  isRefused.set(false);
  accessEnded.set(undefined);
});

let clockLeadMs = 0;

/** Ages are by the server's clock, which the browser's need not match. */
export const serverNowMs = (): number => Date.now() + clockLeadMs;

export function setServerTime(time: string): void {
  clockLeadMs = Date.parse(time) - Date.now();
}
