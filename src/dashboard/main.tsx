import { type JSX, render } from 'preact';
import { accessEnded, isRefused, token } from './server/session.js';
import { Shell } from './shell.js';
import { AccessEnded, SignIn } from './sign-in.js';
import { useStore } from './store.js';

function Page(): JSX.Element {
  const [shown, refused, ended] = [useStore(token), useStore(isRefused), useStore(accessEnded)];
  // Nothing that one identity saw is kept for the next.
  if (ended !== undefined) return <AccessEnded cause={ended} />;
  return refused ? <SignIn /> : <Shell key={shown} />;
}

render(<Page />, document.getElementById('page')!);
