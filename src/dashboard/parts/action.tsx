import type { JSX } from 'preact';
import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { outage, writes } from '../server/session.js';
import { useStore } from '../store.js';
import { Dialog } from './dialog.js';
import type { Parent } from './layout.js';
import { Role } from './role.js';

interface ActionProps extends Parent {
  label: string;
  title: string;
  /** `id` is the same for each attempt from one dialog, so that one whose answer was lost can be repeated. */
  run: (fields: FormData, id: string) => Promise<unknown>;
}

function Confirmation({ label, title, run, children, close }: ActionProps & { close: () => void }): JSX.Element {
  const [{ busy, fault }, setProgress] = useState<{ busy?: boolean; fault?: string }>({});
  const [id] = useState(() => crypto.randomUUID());
  async function submit(form: HTMLFormElement): Promise<void> {
    setProgress({ busy: true });
    try {
      await run(new FormData(form), id);
      close();
    } catch (error) {
      setProgress({ fault: (error as Error).message });
    }
    writes.set(writes.value + 1);
  }
  return (
    <Dialog title={title} onClose={close}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!busy) void submit(event.currentTarget);
        }}
      >
        {children}
        {fault && (
          <p class="fault" role="alert">
            {fault}
          </p>
        )}
        <footer>
          <button type="button" onClick={close}>
            Cancel
          </button>
          <button class="primary" aria-disabled={busy}>
            {label}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

/** A button for those who may change what they see, which says what it will do and asks first. */
export function Action(props: ActionProps): JSX.Element | null {
  const [isOpen, setOpen] = useState(false);
  const [role, isAway] = [useContext(Role), useStore(outage) !== undefined];
  const button = useRef<HTMLButtonElement>(null);
  const hasOpened = useRef(false);
  useLayoutEffect(() => {
    if (!isOpen && hasOpened.current) button.current?.focus();
    hasOpened.current = isOpen;
  }, [isOpen]);
  // What it did may take it off the page, and the focus must not fall back to the top.
  useLayoutEffect(
    () => () => {
      if (hasOpened.current || document.activeElement === button.current)
        button.current?.closest<HTMLElement>('[tabindex]')?.focus({ preventScroll: true });
    },
    [],
  );
  if (role !== 'admin' && role !== 'deployer') return null;
  return (
    <>
      <button ref={button} aria-label={props.title} disabled={isAway} onClick={() => setOpen(true)}>
        {props.label}
      </button>
      {isOpen && <Confirmation {...props} close={() => setOpen(false)} />}
    </>
  );
}
