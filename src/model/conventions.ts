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

/** As a rootfs: the image that the work's build made, and the root in which a Dockerfile is built. */
export const BUILT_ROOT_FS = 'docker://skep.invalid/built#latest';
export const BUILDER_ROOT_FS = 'docker://skep.invalid/builder#latest';

/** As a run action's `path` in that root: the program that builds the task's Dockerfile. */
export const DOCKERFILE_BUILD = '/skep/job/build';

/** Where any other build leaves its result, in its working folder. */
export const BUILT_ARCHIVE = '.skep-built.tar';

/** As a download's `from`: the folder that the work's build left. */
export const BUILT_FOLDER = 'skep-built:';

/** Begins the name, in a source's archive, of a Dockerfile that lies outside the folder. No build sees such a file. */
export const OUTSIDE_DOCKERFILE = '.skep-outside-';
