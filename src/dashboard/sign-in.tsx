import type { JSX } from 'preact';
import { isRefused, token } from './server/session.js';

export function SignIn(): JSX.Element {
  function submit(form: HTMLFormElement): void {
    // The whole link will do as well.
    token.set((new FormData(form).get('token') as string).trim().replace(/^.*#token=/, ''));
    isRefused.set(false);
  }
  return (
    <main class="sign-in">
      <form
        class="panel"
        onSubmit={(event) => {
          event.preventDefault();
          submit(event.currentTarget);
        }}
      >
        <img src="icon.svg" alt="" width={44} height={44} />
        <h1>Sign in to skep</h1>
        <p class="muted">
          Open the link that <code>skep dev</code> printed. For any other cluster, run <code>skep ui</code> and open its
          link.
        </p>
        <label>
          Or paste that link here
          <input name="token" type="password" autocomplete="off" required autofocus />
        </label>
        {token.value && (
          <p class="fault" role="alert">
            The server does not accept that link. It may be from an earlier start.
          </p>
        )}
        <button class="primary">Sign in</button>
      </form>
    </main>
  );
}

export function AccessEnded({ cause }: { cause: string }): JSX.Element {
  return (
    <main class="sign-in">
      <form class="panel" role="alert">
        <img src="icon.svg" alt="" width={44} height={44} />
        <h1>Your access has ended</h1>
        <p class="fault">{cause}</p>
        <p class="muted">
          Get new credentials from an admin, run <code>skep ui</code> with them, and open its link.
        </p>
      </form>
    </main>
  );
}
