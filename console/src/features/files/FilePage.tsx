import { RefreshCw } from "lucide-react";
import { useEffect, useRef } from "react";
import { useParams } from "react-router";
import { api, buildUrl } from "@/api/client";
import { refreshQueries, useLoader } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { formatLocator } from "@/chat/passages";
import {
  ActionButtons,
  ActionMenu,
  Button,
  buildRoute,
  DownloadLink,
  ErrorNote,
  ErrorText,
  Notice,
  navigateTo,
  PageHeader,
  QueryView,
  RouteTabs,
  Section,
} from "@/components";
import { common } from "@/i18n/common";
import { formatBytes, formatDateTime } from "@/i18n/format";
import { FileAccessTab } from "../access/AccessTab";
import { type Base, canAdminister, canEdit, getBaseRoute, getFileRoute } from "../bases/base";
import { messages as baseMessages } from "../bases/messages";
import { confirmBulkAction } from "./bulkActions";
import { FileStatus, type FileView, hasOlderLiveRevision, isPending } from "./FileStatus";
import { getRetryAction, openLabelDialog, openReparseDialog, replaceFile } from "./fileActions";
import { messages } from "./messages";
import { RevisionsTab } from "./RevisionsTab";
import { TablesTab } from "./TablesTab";
import { SegmentsTab, TextTab } from "./TextTabs";

type ReadAccess = Schemas["ReadAccess"];

export interface FileProps {
  base: Base;
  file: FileView;
}

function FileActions({ base, file, access }: FileProps & { access: ReadAccess }) {
  const request = { kbCode: base.code, id: file.id };
  const target = { fileIds: [file.id] };
  const actions = [
    { label: messages.nameAndMetadata, run: () => openLabelDialog(base, file) },
    { label: messages.reparse, run: () => openReparseDialog(base, file) },
    file.enabled
      ? { label: common.disable, run: () => confirmBulkAction(base, "DISABLE", target) }
      : {
          label: common.enable,
          run: () => api.patch("/ai/knowledge/kb/{kbCode}/files/{id}", { ...request, enabled: true }),
        },
    {
      label: common.delete,
      run: () => confirmBulkAction(base, "DELETE", target, () => navigateTo(getBaseRoute(base.code))),
    },
  ];
  return (
    <>
      {/^https?:/.test(file.source?.url ?? "") && (
        <a className="button" href={file.source?.url ?? ""} target="_blank" rel="noreferrer">
          {messages.openInSource}
        </a>
      )}
      {access.original && (
        <DownloadLink href={buildUrl("/ai/knowledge/kb/{kbCode}/files/{id}/original", request)}>
          {messages.downloadOriginal}
        </DownloadLink>
      )}
      {canEdit(base) && !file.source?.permissions && (
        <Button icon={RefreshCw} onClick={() => replaceFile(base, file)}>
          {messages.replace}
        </Button>
      )}
      {canEdit(base) && <ActionMenu label={common.actions} actions={actions} />}
    </>
  );
}

function FileNotices({ base, file }: FileProps) {
  return (
    <>
      {file.error && (
        <ErrorNote error={file.error}>
          {canEdit(base) && <ActionButtons actions={[getRetryAction(base, file)]} />}
        </ErrorNote>
      )}
      {file.error && hasOlderLiveRevision(file) && <Notice>{messages.oldRevisionAnswers}</Notice>}
      {file.outdated && canEdit(base) && <Notice>{messages.newerParser}</Notice>}
      {file.warnings.length > 0 && (
        <Section title={messages.warnings}>
          {file.warnings.map((warning, index) => (
            <div key={index} className="warning-text">
              <b>{formatLocator(warning.locator)}</b>
              <ErrorText error={warning} />
            </div>
          ))}
        </Section>
      )}
    </>
  );
}

function FileDetails({ base, file, access }: FileProps & { access: ReadAccess }) {
  // The tabs show the live revision, so they reload when an import ends.
  const importState = `${file.revision} ${file.status}`;
  const shownStateRef = useRef(importState);
  useEffect(() => {
    if (shownStateRef.current !== importState) refreshQueries();
    shownStateRef.current = importState;
  }, [importState]);
  const folder = file.name.split("/").slice(0, -1).join("/");
  const parents = [
    { label: baseMessages.title, to: "/bases" },
    { label: base.name, to: getBaseRoute(base.code) },
    ...(folder ? [{ label: folder, to: buildRoute`/bases/${base.code}/files?folder=${folder}` }] : []),
  ];
  const description = (
    <div className="row">
      <FileStatus file={file} /> {formatBytes(file.size)} · {formatDateTime(file.updatedAt)}
    </div>
  );
  const props = { base, file };
  const canEditText = access.text && canEdit(base);
  return (
    <>
      <PageHeader
        title={file.name.split("/").at(-1) ?? ""}
        parents={parents}
        description={description}
        actions={<FileActions {...props} access={access} />}
      />
      <FileNotices {...props} />
      {!access.text && <Notice>{messages.contentWithheld}</Notice>}
      <RouteTabs
        basePath={getFileRoute(base.code, file.id)}
        tabs={[
          access.text && { path: "segments", label: messages.segments, content: <SegmentsTab {...props} /> },
          canEditText && { path: "text", label: messages.text, content: <TextTab {...props} /> },
          access.text &&
            file.liveRevision !== null && { path: "tables", label: messages.tables, content: <TablesTab {...props} /> },
          canEditText && { path: "revisions", label: messages.revisions, content: <RevisionsTab {...props} /> },
          canAdminister(base) && { path: "grants", label: messages.grants, content: <FileAccessTab {...props} /> },
        ]}
      />
    </>
  );
}

export function FilePage({ base }: { base: Base }) {
  const { fileId = "" } = useParams();
  const request = { kbCode: base.code, id: fileId };
  const query = useLoader(
    ["file", request],
    async () => {
      const [file, access] = await Promise.all([
        api.get("/ai/knowledge/kb/{kbCode}/files/{id}", request),
        api.get("/ai/knowledge/kb/{kbCode}/files/{id}/read-access", request),
      ]);
      return { file, access };
    },
    { pollWhile: ({ file }) => isPending(file) },
  );
  return <QueryView query={query}>{(data) => <FileDetails key={data.file.id} base={base} {...data} />}</QueryView>;
}
