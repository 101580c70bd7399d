import { useState } from "react";
import { Link } from "react-router";
import { useApi } from "@/api/queries";
import {
  ActionButtons,
  ActionMenu,
  Button,
  type Column,
  Detail,
  ErrorText,
  FilterSelect,
  PagedTable,
  SearchInput,
  Section,
  usePagedList,
  useSearchParam,
} from "@/components";
import { describeError } from "@/errors/describeError";
import { common } from "@/i18n/common";
import { formatBytes, formatDate, formatDateTime, formatNumber } from "@/i18n/format";
import { type Base, canEdit, getFileRoute } from "../bases/base";
import { confirmBulkAction, listBulkActions } from "./bulkActions";
import { FileStatus, type FileView, hasOlderLiveRevision, isPending } from "./FileStatus";
import { FolderTree } from "./FolderTree";
import { getRetryAction } from "./fileActions";
import { messages, statusMessages } from "./messages";
import { DropArea } from "./uploads/DropArea";

const FILTER_STATUSES = ["READY", "QUEUED", "PROCESSING", "FAILED"] as const;

function FileName({ base, file }: { base: Base; file: FileView }) {
  if (file.deletedAt) {
    const note = messages.deletedNote({ deletedAt: formatDateTime(file.deletedAt), purgeAt: formatDate(file.purgeAt) });
    return <Detail note={note}>{file.name}</Detail>;
  }
  const notes = [
    file.error && describeError(file.error),
    file.error && hasOlderLiveRevision(file) && messages.oldRevisionAnswers,
    file.warnings.length > 1
      ? messages.moreWarnings({ count: file.warnings.length })
      : file.warnings.map(describeError)[0],
  ];
  return (
    <Detail note={notes.filter(Boolean).join(" ")}>
      <Link to={getFileRoute(base.code, file.id)}>{file.name}</Link>
    </Detail>
  );
}

function FileCounts({ base }: { base: Base }) {
  const { data: counts } = useApi(
    "/ai/knowledge/kb/{kbCode}/file-counts",
    { kbCode: base.code },
    { pollWhile: ({ pending }) => pending > 0 },
  );
  if (!counts) return null;
  const { pending, failed, outdated } = counts;
  const actions = [
    failed > 0 && {
      label: messages.retryFailed({ count: failed }),
      run: () => confirmBulkAction(base, "RETRY", { folder: "" }),
    },
    outdated > 0 && {
      label: messages.reparseOutdated({ count: outdated }),
      run: () => confirmBulkAction(base, "REPARSE_OUTDATED", { folder: "" }),
    },
  ];
  return (
    <div className="row muted small">
      {messages.counts(counts)}
      {pending > 0 && ` · ${messages.inProgress({ count: pending })}`}
      {canEdit(base) && <ActionButtons variant="link" actions={actions} />}
    </div>
  );
}

function RefusedUploads({ base }: { base: Base }) {
  const list = usePagedList("/ai/knowledge/kb/{kbCode}/refused-uploads", { kbCode: base.code, limit: 5 });
  if (list.items.length === 0) return null;
  return (
    <Section title={messages.refusedUploads} description={messages.refusedUploadsHint}>
      <PagedTable
        list={list}
        label={messages.refusedUploads}
        empty={null}
        getKey={({ name }) => name}
        columns={[
          { header: common.name, render: ({ name }) => name },
          { header: common.details, render: ({ error }) => <ErrorText error={error} /> },
          { header: common.updated, layout: "narrow", render: ({ refusedAt }) => formatDateTime(refusedAt) },
        ]}
      />
    </Section>
  );
}

export function FilesTab({ base }: { base: Base }) {
  const [folder, setFolder] = useSearchParam("folder");
  const [query, setQuery] = useSearchParam("query");
  const [status, setStatus] = useSearchParam("status");
  const isEditor = canEdit(base);
  const deleted = status === "DELETED";
  const statusFilter = FILTER_STATUSES.find((candidate) => candidate === status);
  const list = usePagedList(
    "/ai/knowledge/kb/{kbCode}/files",
    { kbCode: base.code, folder, deleted, query: query || undefined, status: statusFilter && [statusFilter] },
    { pollWhile: ({ items }) => !deleted && items.some(isPending) },
  );

  // A selection belongs to the filter under which it was made, so that no action reaches a hidden file.
  const filterKey = JSON.stringify([folder, query, status]);
  const [selection, setSelection] = useState({ filterKey, ids: [] as string[] });
  const selectedIds = selection.filterKey === filterKey ? selection.ids : [];
  const selectIds = (ids: string[]) => setSelection({ filterKey, ids });
  function renderCheckbox(label: string, files: FileView[]) {
    const ids = files.map(({ id }) => id);
    const otherIds = selectedIds.filter((id) => !ids.includes(id));
    const isChecked = ids.every((id) => selectedIds.includes(id));
    return (
      <input
        type="checkbox"
        aria-label={label}
        checked={isChecked}
        disabled={list.query.isPlaceholderData}
        onChange={() => selectIds(isChecked ? otherIds : [...otherIds, ...ids])}
      />
    );
  }

  const columns: (Column<FileView> | false)[] = [
    isEditor && {
      header: "",
      headerContent: renderCheckbox(messages.selectPage, list.items),
      layout: "narrow",
      render: (file) => renderCheckbox(file.name, [file]),
    },
    { header: common.name, render: (file) => <FileName base={base} file={file} /> },
    { header: common.status, layout: "narrow", render: (file) => <FileStatus file={file} /> },
    {
      header: messages.segments,
      layout: "number",
      render: (file) => (file.status === "READY" ? formatNumber(file.segments) : "–"),
    },
    { header: messages.size, layout: "number", render: (file) => formatBytes(file.size) },
    {
      header: common.updated,
      layout: "narrow",
      render: (file) => (
        <time className="muted" title={formatDateTime(file.updatedAt)}>
          {formatDate(file.updatedAt)}
        </time>
      ),
    },
  ];
  const isFiltered = query !== "" || statusFilter !== undefined;
  const editorEmptyText = deleted ? messages.noDeletedFiles : messages.noFilesForEditor;
  const browser = (
    <div className="file-browser">
      <FolderTree kbCode={base.code} selected={folder} onSelect={setFolder} deleted={deleted} />
      <div className="stack">
        <div className="spread">
          <div className="row file-filters">
            <SearchInput label={messages.searchNames} value={query} onChange={setQuery} />
            <FilterSelect
              label={common.status}
              value={status}
              onChange={setStatus}
              options={[
                { value: "", label: messages.anyStatus },
                ...FILTER_STATUSES.map((value) => ({ value, label: statusMessages[value] })),
                ...(isEditor ? [{ value: "DELETED", label: messages.deleted }] : []),
              ]}
            />
            {isEditor && folder && !isFiltered && (
              <ActionMenu
                label={messages.folderActions({ name: folder })}
                actions={listBulkActions(base, { folder }, deleted)}
              />
            )}
          </div>
          {/* Counting reads every file, so it waits until the first page is shown. */}
          {list.query.data && <FileCounts base={base} />}
        </div>
        <PagedTable
          list={list}
          label={messages.files}
          columns={columns}
          getActions={(file) => [isEditor && file.status === "FAILED" && !file.deletedAt && getRetryAction(base, file)]}
          empty={isEditor ? editorEmptyText : messages.noFilesForViewer}
          isFiltered={isFiltered}
        />
        {selectedIds.length > 0 && (
          <div className="selection-bar spread">
            <b>{messages.selectedCount({ count: selectedIds.length })}</b>
            <div className="row">
              <ActionButtons actions={listBulkActions(base, { fileIds: selectedIds }, deleted, () => selectIds([]))} />
              <Button variant="quiet" onClick={() => selectIds([])}>
                {messages.clearSelection}
              </Button>
            </div>
          </div>
        )}
      </div>
    </div>
  );
  if (!isEditor) return browser;
  return (
    <DropArea base={base} folder={folder}>
      {browser}
      <RefusedUploads base={base} />
    </DropArea>
  );
}
