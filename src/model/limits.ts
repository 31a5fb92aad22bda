/** How deep actions may nest. They are the only messages that can contain their own kind. */
export const MAX_NESTING = 64;
export const TOO_DEEP = `nesting is limited to ${MAX_NESTING} levels of actions`;

export const MAX_ANNOTATION_BYTES = 10 * 1024;
export const MAX_ROUTE_BYTES = { '2016': 4 * 1024, current: 128 * 1024 } as const;
export const MAX_MOUNTED_FILE_BYTES = 1024 * 1024;

/** Two bytes on the wire can stand for hundreds in memory, so the size of a body does not bound it well enough. */
export const MAX_REQUEST_PARTS = 200_000;
