import { type JSX, render } from 'preact';
import { isRefused, token } from './server/session.js';
import { Shell } from './shell.js';
import { SignIn } from './sign-in.js';
import { useStore } from './store.js';

function Page(): JSX.Element {
  const shown = useStore(token);
  // Nothing that one identity saw is kept for the next.
  return useStore(isRefused) ? <SignIn /> : <Shell key={shown} />;
}

render(<Page />, document.getElementById('page')!);
