import type { JSX } from 'preact';
import { savedStore } from './store.js';

/** Until one is chosen, it is the system's. */
const theme = savedStore('theme');
const apply = (): void => void (document.documentElement.dataset.theme = theme.value ?? '');
theme.listen(apply);
apply();

function toggle(): void {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const wanted = (theme.value ?? system) === 'dark' ? 'light' : 'dark';
  theme.set(wanted === system ? undefined : wanted);
}

export function ThemeButton(): JSX.Element {
  return (
    <button class="quiet" aria-label="Switch theme" title="Switch theme" onClick={toggle}>
      <svg viewBox="0 0 16 16" width={16} height={16} aria-hidden="true">
        <circle cx={8} cy={8} r={6.5} fill="none" stroke="currentColor" stroke-width={1.5} />
        <path d="M8 1.5a6.5 6.5 0 0 1 0 13z" fill="currentColor" />
      </svg>
    </button>
  );
}
