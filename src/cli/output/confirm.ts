import { createInterface } from 'node:readline';

/** On a terminal, asks before something is destroyed, and throws unless the answer is yes. A script is not asked. */
export async function confirm(question: string, { yes }: { yes?: boolean }): Promise<void> {
  if (yes || !process.stdin.isTTY) return;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    terminal.on('close', () => resolve('')).question(`${question} [y/N] `, resolve);
  });
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error('nothing was changed');
}
