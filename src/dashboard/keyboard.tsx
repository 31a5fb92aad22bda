import type { JSX } from 'preact';
import { useContext, useEffect, useMemo, useState } from 'preact/hooks';
import { Dialog } from './parts/dialog.js';
import { Role } from './parts/role.js';

const SECTIONS = [
  { id: '', label: 'Overview', key: 'o' },
  { id: 'problems', label: 'Problems', key: 'p' },
  { id: 'apps', label: 'Apps', key: 'a' },
  { id: 'cells', label: 'Cells', key: 'c' },
  { id: 'volumes', label: 'Volumes', key: 'v' },
  { id: 'cluster', label: 'Cluster', key: 's' },
  { id: 'timeline', label: 'Timeline', key: 'e' },
  { id: 'lrps', label: 'LRPs', key: 'l' },
  { id: 'tasks', label: 'Tasks', key: 't' },
];

/** A deployer has nothing to see of the machines. */
export function useSections(): typeof SECTIONS {
  const isDeployer = useContext(Role) === 'deployer';
  return useMemo(() => SECTIONS.filter(({ id }) => !isDeployer || (id !== 'cells' && id !== 'cluster')), [isDeployer]);
}

function listen(sections: typeof SECTIONS, showHelp: () => void): () => void {
  let lastKey = '';
  function onKey(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey || (event.target as Element).closest('input, select, dialog'))
      return;
    const section = lastKey === 'g' ? sections.find(({ key }) => key === event.key) : undefined;
    lastKey = event.key;
    if (section) location.hash = `#/${section.id}`;
    else if (event.key === '?') showHelp();
    else if (event.key === '/') document.querySelector<HTMLElement>('input[type=search]')?.focus();
    else return;
    event.preventDefault();
  }
  addEventListener('keydown', onKey);
  return () => removeEventListener('keydown', onKey);
}

export function Shortcuts(): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const sections = useSections();
  useEffect(() => listen(sections, () => setOpen(true)), [sections]);
  return (
    <>
      <button
        class="quiet wide-only"
        aria-label="Keyboard shortcuts"
        title="Keyboard shortcuts"
        onClick={() => setOpen(true)}
      >
        ?
      </button>
      {isOpen && (
        <Dialog title="Keyboard shortcuts" onClose={() => setOpen(false)}>
          <dl class="facts">
            {sections.map(({ label, key }) => (
              <div key={key}>
                <dt>
                  <kbd>g</kbd> <kbd>{key}</kbd>
                </dt>
                <dd>{label}</dd>
              </div>
            ))}
            <div>
              <dt>
                <kbd>/</kbd>
              </dt>
              <dd>Filter</dd>
            </div>
          </dl>
          <footer>
            <button onClick={() => setOpen(false)}>Close</button>
          </footer>
        </Dialog>
      )}
    </>
  );
}
