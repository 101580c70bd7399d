// `crypto.subtle` is missing on plain HTTP, and cannot hash incrementally.
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { api } from "@/api/client";

const PART_BYTES = 4 * 2 ** 20;

async function hashFile(file: File): Promise<string> {
  const hash = sha256.create();
  for (let offset = 0; offset < file.size; offset += PART_BYTES) {
    hash.update(new Uint8Array(await file.slice(offset, offset + PART_BYTES).arrayBuffer()));
  }
  return bytesToHex(hash.digest());
}

/** Uploads `file` in parts. The server identifies an upload by name and digest, so a repeated call resumes it. */
export async function transferFile(
  kbCode: string,
  name: string,
  file: File,
  signal: AbortSignal,
  onProgress: (fraction: number) => void,
) {
  if (file.size <= PART_BYTES) {
    const body = new FormData();
    body.append("name", name);
    body.append("file", file);
    return api.post("/ai/knowledge/kb/{kbCode}/files", { kbCode }, { body, signal });
  }
  let upload = await api.post(
    "/ai/knowledge/kb/{kbCode}/uploads",
    { kbCode, name, size: file.size, sha256: await hashFile(file) },
    { signal },
  );
  const { id } = upload;
  while (upload.received < upload.size) {
    onProgress(upload.received / upload.size);
    const body = file.slice(upload.received, upload.received + PART_BYTES);
    upload = await api.put(
      "/ai/knowledge/kb/{kbCode}/uploads/{id}/parts/{number}",
      { kbCode, id, number: upload.nextPart },
      { body, signal },
    );
  }
  return api.post("/ai/knowledge/kb/{kbCode}/uploads/{id}/complete", { kbCode, id }, { signal });
}
