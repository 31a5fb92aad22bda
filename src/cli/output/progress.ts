import type { createLogUpdate } from 'log-update';
import { paint, print } from './style.js';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 80;
const PLAIN_INTERVAL_MS = 1000;

export interface Progress {
  /** What is going on now. */
  show(lines: string[]): void;
  /** A line that stays, above those. */
  print(line: string): void;
  /** Clears the way for the result. */
  stop(): void;
}

function onTerminal(): Progress {
  let update: ReturnType<typeof createLogUpdate> | undefined;
  // It takes a tenth of a command's start, and is not needed before the first frame.
  void import('log-update').then(({ createLogUpdate }) => {
    // A hidden cursor would stay hidden after a kill.
    update = createLogUpdate(process.stdout, { showCursor: true });
  });
  let [shown, frame]: [string[], number] = [[], 0];
  const timer = setInterval(() => {
    const spinner = paint('cyan', FRAMES[frame++ % FRAMES.length]!);
    if (shown.length > 0) update?.(shown.map((line) => `${spinner} ${line}`).join('\n'));
  }, FRAME_MS);
  return {
    show: (lines) => void (shown = lines),
    print(line) {
      update?.clear();
      print(line);
    },
    stop() {
      clearInterval(timer);
      update?.clear();
    },
  };
}

function plain(): Progress {
  let [shown, printed]: [string[], string[]] = [[], []];
  const timer = setInterval(() => {
    for (const line of shown) if (!printed.includes(line)) print(`  ${line}`);
    printed = shown;
  }, PLAIN_INTERVAL_MS);
  return { show: (lines) => void (shown = lines), print, stop: () => clearInterval(timer) };
}

/** Lines that are redrawn on a terminal, and elsewhere are printed when they have changed, at most once a second. */
export function startProgress(): Progress {
  return process.stdout.isTTY ? onTerminal() : plain();
}
