// Where `skep install` puts things.

/** In the order in which they are started. */
export const ROLES = ['server', 'router', 'cell'] as const;
export type Role = (typeof ROLES)[number];

export const PROGRAM_FOLDER = '/opt/skep';
export const RELEASES_FOLDER = `${PROGRAM_FOLDER}/releases`;
export const CURRENT_RELEASE = `${PROGRAM_FOLDER}/current`;
export const COMMAND = '/usr/local/bin/skep';
export const SETTINGS_FOLDER = '/etc/skep';
/** For join tokens, which never reach the disk. */
export const RUNTIME_FOLDER = '/run/skep';

export const WORKLOADS_SCOPE = 'skep-workloads.scope';
export const SHUTDOWN_UNIT = 'skep-shutdown.service';
export const SERVER_PORT = 8889;

export const unitOf = (role: Role): string => `skep-${role}.service`;
export const unitFile = (unit: string): string => `/etc/systemd/system/${unit}`;
export const settingsFile = (role: Role): string => `${SETTINGS_FOLDER}/${role}.env`;
export const tokenFile = (role: Role): string => `${RUNTIME_FOLDER}/${role}.env`;
export const defaultDataFolder = (role: Role): string => `/var/lib/skep-${role}`;
/** A cell runs as root. */
export const userOf = (role: Role): string | undefined => (role === 'cell' ? undefined : `skep-${role}`);
