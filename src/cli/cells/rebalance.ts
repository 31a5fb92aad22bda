import { getRebalance, rebalance as beginRebalance, type RebalanceStatus } from '../../api/cells.js';
import { ApiClient } from '../../client/api-client.js';
import { print, printJson } from '../output/style.js';
import { count } from '../output/words.js';
import { poll } from '../reconnect.js';
import { resolveTarget, type TargetOptions } from '../target.js';

type Move = RebalanceStatus['moves'][number];

const lineOf = ({ name, index, from, to, result }: Move): string =>
  `  ${name} #${index}: ${from} to ${to}${result ? `, ${result}` : ''}`;

export async function rebalance(options: TargetOptions & { dryRun?: boolean; json?: boolean }): Promise<void> {
  const { dryRun, json } = options;
  const client = new ApiClient(resolveTarget(options));
  let { moves } = await client.call(beginRebalance, { dryRun });
  const say = (line: string): void => void (json || print(line));
  if (moves.length === 0) say('The work is already well spread.');
  else
    say(
      dryRun
        ? `Would move ${count(moves.length, 'instance')}:`
        : `Moving ${count(moves.length, 'instance')}, one at a time:`,
    );

  if (dryRun) {
    for (const move of moves) say(lineOf(move));
  } else {
    let shown = 0;
    for await ({ moves } of poll(() => client.call(getRebalance, {}))) {
      for (; moves[shown]?.result; shown++) say(lineOf(moves[shown]!));
      if (shown >= moves.length) break;
    }
  }
  if (json) printJson(moves);
}
