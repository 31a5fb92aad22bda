/** Sets a command's own variables over those that its sandbox gives it. */
export function setVariables(env: Map<string, string>, variables: Iterable<readonly [string, string]>): void {
  for (const [name, value] of variables) {
    if (name === '' || name.includes('=')) throw new Error(`"${name}" cannot name an environment variable`);
    env.set(name, value);
  }
}
