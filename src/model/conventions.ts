// Names with a meaning of their own in skep, inside fields that Diego treats as plain text.

/** As an action's `user`: whoever the cell runs apps as (`--run-as`), or an image's own user. No account has a colon. */
export const DEFAULT_USER = 'skep:default';

/** As a run action's `path`: the entrypoint and command of the container's image. */
export const IMAGE_ENTRYPOINT = 'skep:entrypoint';

/** As a download's `from`, followed by a SHA-256 in hex: an archive that the cell fetches from its server. */
export const ARTIFACT_PREFIX = 'skep-artifact:';

/** The domain of everything that apps run. It is always fresh. */
export const APPS_DOMAIN = 'skep';

/** The only entry in the archive of a file that is mounted by itself. */
export const MOUNTED_FILE = '.skep-mounted-file';
