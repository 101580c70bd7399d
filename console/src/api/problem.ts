export interface ProblemDocument {
  code: string;
  detail: string;
  status?: number;
  requestId?: string;
  errors?: { field: string; message: string }[];
  [member: string]: unknown;
}

/** An RFC 9457 problem from the server, or a network failure with the code `UNREACHABLE`. */
export class Problem extends Error {
  constructor(readonly document: ProblemDocument) {
    super(document.detail);
  }
}

/** An error whose message is already in the screen's language. With `field`, a form shows it at that field. */
export class LocalizedError extends Error {
  constructor(
    message: string,
    readonly field?: string,
  ) {
    super(message);
  }
}

export function hasErrorCode(error: unknown, ...codes: string[]): error is Problem {
  return error instanceof Problem && codes.includes(error.document.code);
}
