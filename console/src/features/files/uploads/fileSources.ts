export interface LocalFile {
  /** The path below the picked or dropped folder, including that folder's name. */
  path: string;
  file: File;
}

export function pickFiles(
  options: Partial<Pick<HTMLInputElement, "accept" | "multiple" | "webkitdirectory">>,
  onPick: (files: LocalFile[]) => void,
) {
  const input = Object.assign(document.createElement("input"), { type: "file", ...options });
  input.addEventListener("change", () =>
    onPick([...(input.files ?? [])].map((file) => ({ path: file.webkitRelativePath || file.name, file }))),
  );
  input.click();
}

async function* walkEntry(entry: FileSystemEntry): AsyncGenerator<LocalFile> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    yield { path: entry.fullPath.slice(1), file };
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const readBatch = () => new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
  for (let batch = await readBatch(); batch.length > 0; batch = await readBatch()) {
    for (const child of batch) yield* walkEntry(child);
  }
}

export async function readDroppedFiles(transfer: DataTransfer): Promise<LocalFile[]> {
  // The items are only readable until the first `await`.
  const items = [...transfer.items].map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const files: LocalFile[] = [];
  for (const { entry, file } of items) {
    if (entry) for await (const localFile of walkEntry(entry)) files.push(localFile);
    else if (file) files.push({ path: file.name, file });
  }
  return files;
}
