import { headlineOf, type Problem } from '../../api/problems.js';
import type { Obstacle } from '../../api/why.js';
import { paint, printable } from '../output/style.js';
import { age } from '../output/words.js';

export function obstacleLines({ problem, fix, cells, cellCount }: Obstacle): string[] {
  const others = cellCount > cells.length ? ` and ${cellCount - cells.length} more` : '';
  return [
    printable(cells.length > 0 ? `    ${cells.join(', ')}${others}: ${problem}` : `    ${problem}`),
    paint('dim', printable(`      to fix: ${fix}`)),
  ];
}

export function problemHeadline(problem: Problem): string {
  const { severity, since } = problem;
  const label = paint(severity === 'critical' ? 'red' : 'yellow', severity);
  return `${label}: ${printable(headlineOf(problem))} ${paint('dim', `(for ${age(since)})`)}`;
}

/** A problem as every command shows it. */
export function describeProblem(problem: Problem): string {
  const { cause, remedy, lastLines = [], obstacles = [] } = problem;
  return [
    problemHeadline(problem),
    `  ${printable(cause)}`,
    ...lastLines.map((line) => `  | ${printable(line)}`),
    ...(obstacles.length > 0 ? obstacles.flatMap(obstacleLines) : [`  to fix: ${printable(remedy)}`]),
  ].join('\n');
}
