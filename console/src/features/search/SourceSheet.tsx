import { useEffect, useState } from "react";
import { api, buildUrl, sendRequest } from "@/api/client";
import { hasErrorCode } from "@/api/problem";
import { useApi } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { formatLocator, getSourceName, HighlightedText, type Passage, PassageQuote } from "@/chat/passages";
import { Button, DownloadLink, ErrorNote, LinkButton, Loading, openDialog } from "@/components";
import { hasRole } from "@/session/permissions";
import { getFileRoute } from "../bases/base";
import { messages as fileMessages } from "../files/messages";
import { messages } from "./messages";
import "./search.css";

const MAX_PAGE_IMAGES = 3;

function FollowingText({ passage }: { passage: Passage }) {
  const [pages, setPages] = useState<Schemas["SourcePage"][]>([]);
  const offset = pages.at(-1)?.nextOffset;
  const loadPage = async () =>
    setPages([...pages, await api.get("/ai/knowledge/source", { uri: passage.sourceUri, offset })]);
  return (
    <>
      {pages.length > 0 && (
        <p className="plain-text">
          <HighlightedText text={pages.map(({ text }) => text).join("")} match={passage.matchedText} />
        </p>
      )}
      <div className="row">{offset !== null && <Button onClick={loadPage}>{messages.readOn}</Button>}</div>
    </>
  );
}

/** A PDF page with the passage highlighted. It is fetched and not linked, so that an error can be shown. */
function PageImage({ passage, page }: { passage: Passage; page: number }) {
  const [url, setUrl] = useState<string>();
  const [error, setError] = useState<unknown>();
  const { base: kbCode, fileId: id, segmentId } = passage;
  useEffect(() => {
    sendRequest("get", "/ai/knowledge/kb/{kbCode}/files/{id}/pages/{page}", { kbCode, id, page, segmentId })
      .then(async (response) => setUrl(URL.createObjectURL(await response.blob())))
      .catch(setError);
  }, [kbCode, id, page, segmentId]);
  if (error) return <ErrorNote error={error} />;
  if (!url) return <Loading />;
  return (
    <img
      className="page-image"
      src={url}
      alt={formatLocator({ pages: [page, page] })}
      onLoad={() => URL.revokeObjectURL(url)}
    />
  );
}

function PassageContext({ passage, hasOriginal }: { passage: Passage; hasOriginal: boolean }) {
  const { pages } = passage.locator;
  if (!pages || !hasOriginal || !/\.pdf$/i.test(passage.fileName)) return <FollowingText passage={passage} />;
  const [firstPage, lastPage] = pages;
  return Array.from({ length: Math.min(lastPage - firstPage + 1, MAX_PAGE_IMAGES) }, (_, index) => (
    <PageImage key={index} passage={passage} page={firstPage + index} />
  ));
}

function SourceSheet({ passage }: { passage: Passage }) {
  const isBaseFile = passage.base !== "" && (passage.kind ?? "FILE") === "FILE" && hasRole("VIEWER");
  const request = { kbCode: passage.base, id: passage.fileId };
  const query = useApi("/ai/knowledge/kb/{kbCode}/files/{id}/read-access", request, { enabled: isBaseFile });
  const access = query.data;
  // A user who reaches the base only through an agent can read the passage, but not its file.
  const isUnreachable = hasErrorCode(query.error, "KNOWLEDGE_BASE_NOT_FOUND", "FILE_NOT_FOUND");
  const externalUrl = [passage.url, passage.sourceUri].find((url) => /^https?:/.test(url ?? ""));
  return (
    <>
      <PassageQuote passage={passage} />
      <div className="row">
        {externalUrl && (
          <a className="button" href={externalUrl} target="_blank" rel="noreferrer">
            {passage.kind === "RECORD" ? messages.openRecord : fileMessages.openInSource}
          </a>
        )}
        {access && <LinkButton to={getFileRoute(passage.base, passage.fileId)}>{messages.openFile}</LinkButton>}
        {access?.original && (
          <DownloadLink href={buildUrl("/ai/knowledge/kb/{kbCode}/files/{id}/original", request)}>
            {fileMessages.downloadOriginal}
          </DownloadLink>
        )}
      </div>
      {query.isLoading && <Loading />}
      {query.error && !isUnreachable && <ErrorNote error={query.error} />}
      {access?.text && passage.text && !passage.sql && (
        <PassageContext passage={passage} hasOriginal={access.original} />
      )}
    </>
  );
}

export function openSource(passage: Passage) {
  openDialog({ title: getSourceName(passage), size: "sheet", render: () => <SourceSheet passage={passage} /> });
}
