import { ACCESS_ENDED } from '../../api/sign-in.js';
import { type InputOf, type OutputOf, type RouteName, ROUTES } from './routes.js';
import { accessEnded, isRefused, outage, serverNowMs, token } from './session.js';

const ANSWER_LIMIT_MS = 10_000;
/** These wait for the backup repository, whose slowness is no outage of the server. */
const LONGER_LIMITS_MS: Partial<Record<RouteName, number>> = { listSnapshots: 35_000, backUpVolumes: 35_000 };
/** A stream carries a blank line more often than this. */
const SILENCE_LIMIT_MS = 30_000;

/** The server answered, and said no. */
export class Refusal extends Error {}

function locate(name: RouteName, input: object): { method: string; url: string; body?: string } {
  const [method, pattern] = ROUTES[name].split(' ') as [string, string];
  const fields = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const path = pattern.replace(/:(\w+)/g, (_, field: string) => {
    const value = String(fields.get(field));
    // A browser would take these as steps in the path, and so call another route.
    if (/^\.{0,2}$/.test(value)) throw new Refusal(`"${value}" is not a name`);
    fields.delete(field);
    return encodeURIComponent(value);
  });
  if (method === 'POST' || method === 'PUT')
    return { method, url: path, body: JSON.stringify(Object.fromEntries(fields)) };
  const query = new URLSearchParams([...fields].map(([field, value]) => [field, String(value)]));
  return { method, url: query.size > 0 ? `${path}?${query.toString()}` : path };
}

function lost(cause: string): Error {
  if (outage.value?.cause !== cause) outage.set({ sinceMs: outage.value?.sinceMs ?? serverNowMs(), cause });
  return new Error(cause);
}

async function open(name: RouteName, input: object, signal: AbortSignal): Promise<Response> {
  const { url, ...request } = locate(name, input);
  const sent = token.value;
  const headers: Record<string, string> = { 'Content-Type': 'application/json' };
  if (sent) headers.Authorization = `Bearer ${encodeURIComponent(sent)}`;
  const response = await fetch(url, { ...request, headers, signal, cache: 'no-store' }).catch((error: Error) => {
    throw error.name === 'AbortError' ? error : lost('the server does not answer');
  });
  const failure = response.ok
    ? undefined
    : ((await response.json().catch(() => ({}))) as { error?: { type: string; message: string } });
  const message = failure?.error?.message ?? `the server answered with status ${response.status}`;
  if (response.status === 502 || response.status === 503) throw lost(message);
  outage.set(undefined);
  if (failure?.error?.type === ACCESS_ENDED) accessEnded.set(message);
  else if (response.status === 401 && sent === token.value) isRefused.set(true);
  if (failure) throw new Refusal(message);
  return response;
}

export async function call<Name extends RouteName>(name: Name, input: InputOf<Name>): Promise<OutputOf<Name>> {
  const response = await open(name, input, AbortSignal.timeout(LONGER_LIMITS_MS[name] ?? ANSWER_LIMIT_MS));
  return (await response.json()) as OutputOf<Name>;
}

export async function* lines<Name extends RouteName>(
  name: Name,
  input: InputOf<Name>,
  signal: AbortSignal,
): AsyncGenerator<OutputOf<Name>> {
  const reader = (await open(name, input, signal)).body!.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ''; ;) {
    const silence = setTimeout(() => void reader.cancel(), SILENCE_LIMIT_MS);
    const { done, value } = await reader.read().finally(() => clearTimeout(silence));
    if (done) return;
    const whole = (rest + value).split('\n');
    rest = whole.pop()!;
    for (const line of whole) if (line !== '') yield JSON.parse(line) as OutputOf<Name>;
  }
}
