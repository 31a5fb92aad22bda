// Views ask again instead of holding a stream each: a browser allows only six connections to a server, for all its tabs.
import { useEffect, useState } from 'preact/hooks';
import { call, Refusal } from './request.js';
import type { InputOf, OutputOf, RouteName } from './routes.js';
import { writes } from './session.js';

const PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 10_000;
/** A server that is slow to answer is asked less often. */
const PAUSE_FACTOR = 5;

export interface Live<Data> {
  /** The last answer, which stays while the server is away. */
  readonly data?: Data;
  readonly refusal?: string;
}

/** Asks while the page is visible. Without an input it asks nothing. */
export function useLive<Name extends RouteName>(
  name: Name,
  input: InputOf<Name> | undefined,
  pauseMs = PAUSE_MS,
): Live<OutputOf<Name>> {
  const [live, setLive] = useState<Live<OutputOf<Name>>>({});
  useEffect(() => {
    if (!input) return setLive({});
    let timer: number | undefined;
    let turn = 0;
    async function ask(): Promise<void> {
      clearTimeout(timer);
      const [own, startMs] = [++turn, performance.now()];
      const answer = await call(name, input!).then(
        (data) => ({ data }),
        (error: unknown) => (error instanceof Refusal ? { refusal: error.message } : undefined),
      );
      if (own !== turn) return;
      if (answer) setLive(answer);
      const slowMs = Math.min(LONGEST_PAUSE_MS, PAUSE_FACTOR * (performance.now() - startMs));
      timer = window.setTimeout(askIfVisible, answer ? Math.max(pauseMs, slowMs) : PAUSE_MS);
    }
    const askIfVisible = (): void => void (document.hidden || ask());
    const stopListening = writes.listen(askIfVisible);
    document.addEventListener('visibilitychange', askIfVisible);
    void ask();
    return () => {
      turn++;
      clearTimeout(timer);
      stopListening();
      document.removeEventListener('visibilitychange', askIfVisible);
    };
  }, [name, JSON.stringify(input)]);
  return live;
}
