import { LocalizedError, Problem, type ProblemDocument } from "@/api/problem";
import { findMessage } from "@/i18n/catalog";
import { errorMessages, validationMessages } from "./messages";

const catalogs: object[] = [errorMessages];
const CODES_BY_STATUS: Record<number, string> = {
  401: "UNAUTHENTICATED",
  403: "FORBIDDEN",
  404: "NOT_FOUND",
  409: "CONFLICT",
  413: "TOO_LARGE",
  422: "INVALID_REQUEST",
  429: "RATE_LIMITED",
  502: "UNAVAILABLE",
  503: "UNAVAILABLE",
  504: "DEADLINE_EXCEEDED",
};

export const registerErrorMessages = (catalog: object) => catalogs.unshift(catalog);

/** Returns the problem in a thrown error, or in a stored failure of the form `{code, detail}`. */
export function getProblemDocument(error: unknown): ProblemDocument {
  if (error instanceof Problem) return error.document;
  const isFailure = typeof error === "object" && error !== null && "code" in error && typeof error.code === "string";
  return isFailure ? (error as ProblemDocument) : { code: "UNEXPECTED", detail: String(error) };
}

function findErrorMessage(code = ""): string | undefined {
  return catalogs.map((catalog) => findMessage(catalog, code)).find(Boolean);
}

/** Describes `error` in the screen's language. The server's English `detail` is never part of the result. */
export function describeError(error: unknown): string {
  if (error instanceof LocalizedError) return error.message;
  const { code, status = 0 } = getProblemDocument(error);
  const fallbackCode = code.endsWith("NOT_FOUND") ? "NOT_FOUND" : CODES_BY_STATUS[status];
  return findErrorMessage(code) ?? findErrorMessage(fallbackCode) ?? errorMessages.UNEXPECTED;
}

/** Translates a message of the server's request validation. */
export function describeValidationError(message: string): string {
  const limit = message.match(/-?\d[\d.]*/)?.[0] ?? "";
  const translations: [RegExp, string][] = [
    [/^Field required|at least 1 (character|item)\b/, validationMessages.required],
    [/match pattern/, validationMessages.pattern],
    [/at least \d+ characters/, validationMessages.tooShort({ limit })],
    [/at most \d+ character/, validationMessages.tooLong({ limit })],
    [/at most \d+ item/, validationMessages.tooMany({ limit })],
    [/greater than or equal/, validationMessages.minimum({ limit })],
    [/less than or equal/, validationMessages.maximum({ limit })],
    [/greater than/, validationMessages.above({ limit })],
    [/valid integer/, validationMessages.integer],
    [/valid URL|URL scheme/, validationMessages.url],
  ];
  return translations.find(([pattern]) => pattern.test(message))?.[1] ?? validationMessages.invalid;
}
