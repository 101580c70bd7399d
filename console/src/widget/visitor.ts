import { LocalizedError } from "@/api/problem";
import { messages } from "./messages";

/** Returns the current embed token, from the script tag's `data-token-url` or `data-token`. */
export async function fetchToken({ token = "", tokenUrl }: DOMStringMap): Promise<string> {
  if (!tokenUrl) return token;
  const response = await fetch(tokenUrl, { cache: "no-store" });
  if (!response.ok) throw new LocalizedError(messages.signInFirst);
  return (await response.text()).trim();
}

/** Identifies the user of `token`, or returns "" if it is no JWT. The server verifies the token. */
export function getVisitorKey(token: string): string {
  try {
    const { iss, sub } = JSON.parse(atob((token.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/")));
    return JSON.stringify([iss, sub]);
  } catch {
    return "";
  }
}
