const VERSION = /^v?(\d+(?:\.\d+){0,2})(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?$/;

function parse(text: string): { numbers: number[]; prerelease?: string } | undefined {
  const [, numbers, prerelease] = VERSION.exec(text) ?? [];
  return numbers ? { numbers: numbers.split('.').map(Number), prerelease } : undefined;
}

export const isVersion = (text: string): boolean => VERSION.test(text);

/** Negative if `one` is the older. No version at all is older than any. */
export function compareVersions(one = '', other = ''): number {
  const [a, b] = [parse(one), parse(other)];
  if (!a || !b) return Number(Boolean(a)) - Number(Boolean(b));
  const differences = [0, 1, 2].map((index) => (a.numbers[index] ?? 0) - (b.numbers[index] ?? 0));
  const difference = differences.find(Boolean);
  if (difference) return difference;
  if (!a.prerelease || !b.prerelease) return Number(Boolean(b.prerelease)) - Number(Boolean(a.prerelease));
  return a.prerelease.localeCompare(b.prerelease, 'en', { numeric: true });
}

const COMPARISONS: Record<string, (order: number) => boolean> = {
  '=': (order) => order === 0,
  '!=': (order) => order !== 0,
  '>': (order) => order > 0,
  '>=': (order) => order >= 0,
  '<': (order) => order < 0,
  '<=': (order) => order <= 0,
  '~>': (order) => order >= 0,
};

/** Reads Terraform's constraints, such as `~> 3.1` or `>= 1.2, < 2`. Only `=` selects a prerelease. */
export function versionTest(constraints: string): (version: string | undefined) => boolean {
  const clauses = constraints.split(',').map((clause) => {
    const [, operator = '=', bound = ''] = /^(=|!=|>=|<=|>|<|~>)?\s*(.*)$/s.exec(clause.trim()) ?? [];
    const numbers = parse(bound)?.numbers;
    if (!numbers)
      throw new RangeError(
        `${JSON.stringify(constraints)} is not a version constraint, such as "~> 3.1" or ">= 1.2, < 2"`,
      );
    return { operator, bound, fixed: operator === '~>' ? numbers.slice(0, Math.max(numbers.length - 1, 1)) : [] };
  });
  return (version = '') => {
    const parsed = parse(version);
    if (!parsed || (parsed.prerelease && !clauses.some(({ operator }) => operator === '='))) return false;
    return clauses.every(
      ({ operator, bound, fixed }) =>
        COMPARISONS[operator]?.(compareVersions(version, bound)) &&
        fixed.every((number, index) => (parsed.numbers[index] ?? 0) === number),
    );
  };
}
