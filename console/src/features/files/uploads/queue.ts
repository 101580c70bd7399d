// The upload queue lives outside components, so that it continues on every screen.
import { refreshQueries } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { getProblemDocument } from "@/errors/describeError";
import { createStore } from "@/state/store";
import type { Base } from "../../bases/base";
import type { LocalFile } from "./fileSources";
import { transferFile } from "./transfer";

export interface Upload {
  kbCode: string;
  /** The file's path in the base. */
  name: string;
  /** The base's name and the folder, for display. */
  target: string;
  file: File;
  state: "waiting" | "running" | "done" | "failed";
  progress: number;
  error?: unknown;
  /** The warnings about an archive, which only the upload's response has. */
  warnings: Schemas["FileWarning"][];
}

const MAX_CONCURRENT_UPLOADS = 3;
const REFRESH_INTERVAL_MS = 2000;
const IGNORED_NAME_PATTERN = /(^|\/)(\.|~\$|Thumbs\.db$|desktop\.ini$)/i;

export const uploadStore = createStore({ uploads: [] as Upload[], skippedCount: 0 });
let abortController = new AbortController();
let lastRefreshTime = 0;

export const joinPath = (folder: string, name: string) => (folder ? `${folder}/${name}` : name);
export const describeTarget = (base: Base, folder: string) => (folder ? `${base.name} / ${folder}` : base.name);
export const isUnfinished = ({ state }: Upload) => state === "waiting" || state === "running";

/** Returns whether `upload` has failed for another reason than the file's type, content or size. */
export function isRetryable({ state, error }: Upload): boolean {
  const { status, code } = getProblemDocument(error);
  return state === "failed" && code !== "FILE_TOO_LARGE" && (status !== 422 || code === "DIGEST_MISMATCH");
}

const getFileKey = ({ kbCode, name }: Upload) => `${kbCode}/${name}`;

/** Drops the waiting and failed uploads that a later one replaces, so that old content never overwrites new. */
function dropSupersededUploads(uploads: Upload[]): Upload[] {
  const latestUploads = new Map(uploads.map((upload) => [getFileKey(upload), upload]));
  return uploads.filter(
    (upload) =>
      upload.state === "running" || upload.state === "done" || latestUploads.get(getFileKey(upload)) === upload,
  );
}

function updateUpload(upload: Upload, changes: Partial<Upload>) {
  Object.assign(upload, changes);
  const { uploads, skippedCount } = uploadStore.get();
  uploadStore.set({ uploads: upload.state === "failed" ? dropSupersededUploads(uploads) : uploads, skippedCount });
}

async function runUpload(upload: Upload) {
  updateUpload(upload, { state: "running", error: undefined });
  try {
    const file = await transferFile(upload.kbCode, upload.name, upload.file, abortController.signal, (progress) =>
      updateUpload(upload, { progress }),
    );
    const warnings = file.warnings.filter(({ code }) => code.startsWith("ARCHIVE_"));
    updateUpload(upload, { state: "done", progress: 1, warnings });
  } catch (error) {
    updateUpload(upload, { state: "failed", error });
  }
  if (Date.now() - lastRefreshTime > REFRESH_INTERVAL_MS || !uploadStore.get().uploads.some(isUnfinished)) {
    lastRefreshTime = Date.now();
    refreshQueries();
  }
  startWaitingUploads();
}

function startWaitingUploads() {
  const { uploads } = uploadStore.get();
  // Uploads to one file run in order, because the last one to finish becomes its latest revision.
  const runningKeys = uploads.filter(({ state }) => state === "running").map(getFileKey);
  const startableUploads = uploads.filter(
    (upload) => upload.state === "waiting" && !runningKeys.includes(getFileKey(upload)),
  );
  for (const upload of startableUploads.slice(0, MAX_CONCURRENT_UPLOADS - runningKeys.length)) runUpload(upload);
}

export function enqueueUploads(base: Base, folder: string, files: LocalFile[]) {
  const newUploads = files
    .filter(({ path }) => !IGNORED_NAME_PATTERN.test(path))
    .map(
      ({ path, file }): Upload => ({
        kbCode: base.code,
        name: joinPath(folder, path),
        target: describeTarget(base, folder),
        file,
        state: "waiting",
        progress: 0,
        warnings: [],
      }),
    );
  const { uploads } = uploadStore.get();
  const keptUploads = uploads.some(isUnfinished) ? uploads : uploads.filter(({ state }) => state === "failed");
  uploadStore.set({
    uploads: dropSupersededUploads([...keptUploads, ...newUploads]),
    skippedCount: files.length - newUploads.length,
  });
  startWaitingUploads();
}

export function retryFailedUploads() {
  for (const upload of uploadStore.get().uploads) if (isRetryable(upload)) upload.state = "waiting";
  startWaitingUploads();
}

/** Cancels the unfinished uploads, and empties the queue. */
export function clearUploads() {
  uploadStore.set({ uploads: [], skippedCount: 0 });
  abortController.abort();
  abortController = new AbortController();
}

addEventListener("beforeunload", (event) => {
  if (uploadStore.get().uploads.some(isUnfinished)) event.preventDefault();
});
