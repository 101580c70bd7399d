import { Problem } from "./problem";
import type { ItemOf, Method, Page, PagedPath, PathFor, RequestOf, ResponseOf } from "./types";

interface Connection {
  origin: string;
  /** The widget's bearer token. The console sends its cookie instead. */
  getToken?: () => Promise<string>;
  /** Resolves when the user has signed in again, so that a request that got 401 can be repeated. */
  reauthenticate?: () => Promise<void>;
}

export interface RequestOptions {
  signal?: AbortSignal;
  headers?: Record<string, string>;
  /** A raw body. The request's fields are then sent as query parameters. */
  body?: Blob | FormData;
  /** Whether a 401 is the result of this request, and not the sign of an expired session. */
  isSignIn?: boolean;
}

export const connection: Connection = { origin: "" };

function encodeRequest(template: string, request: unknown, hasJsonBody: boolean) {
  const fields: Record<string, unknown> = { ...(request as object) };
  const path = template.replace(/{(\w+)}/g, (_, name: string) => {
    const segment = encodeURIComponent(String(fields[name]));
    delete fields[name];
    return segment;
  });
  if (hasJsonBody) return { url: connection.origin + path, json: JSON.stringify(fields) };
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(fields)) {
    for (const item of [value ?? []].flat()) query.append(name, typeof item === "string" ? item : JSON.stringify(item));
  }
  return { url: connection.origin + path + (query.size ? `?${query}` : "") };
}

/** Returns the URL of a GET operation, for a link or a download. */
export function buildUrl<P extends PathFor<"get">>(path: P, request: RequestOf<"get", P>): string {
  return encodeRequest(path, request, false).url;
}

const createNetworkProblem = (cause: unknown) => new Problem({ code: "UNREACHABLE", detail: String(cause) });

async function readProblem(response: Response): Promise<Problem> {
  const { status, statusText } = response;
  // A proxy's error page is not a problem document.
  const document = await response.json().catch(() => ({}));
  return new Problem({ code: `HTTP_${status}`, detail: statusText, status, ...document });
}

/** Sends a request and returns the raw response. Throws a `Problem` unless the status is 2xx. */
export async function sendRequest<M extends Method, P extends PathFor<M>>(
  method: M,
  path: P,
  request: RequestOf<M, P>,
  { signal, headers, body, isSignIn }: RequestOptions = {},
): Promise<Response> {
  const { url, json } = encodeRequest(path, request, !body && method !== "get" && method !== "delete");
  const allHeaders = new Headers(headers);
  if (json) allHeaders.set("content-type", "application/json");
  if (connection.getToken) allHeaders.set("authorization", `Bearer ${await connection.getToken()}`);
  const fetchOnce = () =>
    fetch(url, { method: method.toUpperCase(), headers: allHeaders, body: body ?? json, signal }).catch((error) => {
      throw signal?.aborted ? error : createNetworkProblem(error);
    });
  let response = await fetchOnce();
  if (response.status === 401 && !isSignIn && connection.reauthenticate) {
    await connection.reauthenticate();
    response = await fetchOnce();
  }
  if (!response.ok) throw await readProblem(response);
  return response;
}

function createJsonMethod<M extends Method>(method: M) {
  return async <P extends PathFor<M>>(path: P, request: RequestOf<M, P>, options?: RequestOptions) => {
    const response = await sendRequest(method, path, request, options);
    return (response.status === 204 ? undefined : await response.json()) as ResponseOf<M, P>;
  };
}

/** The typed client: `api.patch("/api/users/{id}", { id, name })`. */
export const api = {
  get: createJsonMethod("get"),
  post: createJsonMethod("post"),
  put: createJsonMethod("put"),
  patch: createJsonMethod("patch"),
  delete: createJsonMethod("delete"),
};

export async function fetchAllItems<P extends PagedPath>(path: P, request: RequestOf<"get", P>): Promise<ItemOf<P>[]> {
  const items: ItemOf<P>[] = [];
  let cursor: string | null = null;
  do {
    const page = (await api.get(path, Object.assign({ limit: 1000, cursor }, request))) as unknown as Page<ItemOf<P>>;
    items.push(...page.items);
    cursor = page.nextCursor;
  } while (cursor);
  return items;
}

/** Yields the events of a streamed response. Throws if the stream fails, or closes before its `end` event. */
export async function* streamEvents<P extends PathFor<"post">>(
  path: P,
  request: RequestOf<"post", P>,
  signal: AbortSignal,
): AsyncGenerator<ResponseOf<"post", P>> {
  const { body } = await sendRequest("post", path, request, { signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let buffer = "";
  while (reader) {
    const chunk = await reader.read().catch((error) => {
      throw signal.aborted ? error : createNetworkProblem(error);
    });
    if (chunk.done) break;
    const frames = (buffer + chunk.value).split("\n\n");
    buffer = frames.pop() ?? "";
    for (const frame of frames) {
      if (frame.startsWith(":")) continue;
      const data = JSON.parse(frame.slice(frame.indexOf("data: ") + "data: ".length));
      if (frame.startsWith("event: error")) throw new Problem(data);
      if (frame.startsWith("event: end")) return;
      yield data;
    }
  }
  throw createNetworkProblem("The stream closed before its end event.");
}
