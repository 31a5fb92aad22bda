/** Call it before importing what the command runs. `command` is as the user types it, such as `skep cell`. */
export function needLinux(command: string): void {
  if (process.platform === 'linux') return;
  const system = process.platform === 'darwin' ? 'macOS' : process.platform;
  const advice = 'From here, `skep setup USER@HOST` puts a cluster on a Linux machine, and the other commands use it.';
  throw new Error(`\`${command}\` needs Linux, and this is ${system}. ${advice}`);
}
