export const POLL_CONTINUOUSLY = { pollWhile: () => true, pollIntervalMs: 5000 };
