// Apart from the schemas, which the panel must not load.

export const MAX_ATTACHMENTS = 10;
export const MAX_ATTACHED_BYTES = 20 * 1024 * 1024;
export const MAX_PAGE_EVENTS = 5000;
/** `notification.looking` holds for this long, and is repeated twice as often. */
export const LOOK_MS = 4000;
