import { Fragment } from "react";
import { api } from "@/api/client";
import { useApi } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { formatLocator } from "@/chat/passages";
import {
  ActionButtons,
  Badge,
  EmptyState,
  Form,
  openEditDialog,
  PagedContent,
  QueryView,
  showToast,
  TextAreaField,
  useForm,
  usePagedList,
} from "@/components";
import { common } from "@/i18n/common";
import { canEdit } from "../bases/base";
import type { FileProps } from "./FilePage";
import { messages } from "./messages";

type Segment = Schemas["SegmentView"];
type SegmentProps = FileProps & { segment: Segment; cursor?: string };

const MAX_EDITABLE_LENGTH = 1_000_000;

function SegmentText({ segment: { text, children } }: { segment: Segment }) {
  // The spans count code points, unlike a string's indexes.
  const codePoints = [...text];
  const sliceText = (start = 0, end?: number) => codePoints.slice(start, end).join("");
  return (
    <p className="plain-text">
      {children.map(([start, end], index) => (
        <Fragment key={start}>
          {sliceText(children[index - 1]?.[1], start)}
          <span className="child-segment">{sliceText(start, end)}</span>
        </Fragment>
      ))}
      {sliceText(children.at(-1)?.[1])}
    </p>
  );
}

/** Edits the segment that has the number of `segment` now, on the page at `cursor`. A draft keeps its revision. */
function editSegment({ base, file, segment, cursor }: SegmentProps) {
  const request = { kbCode: base.code, id: file.id };
  return openEditDialog<Segment, { text: string }>({
    title: messages.editSegment,
    size: "wide",
    draftKey: `file:${file.id}:segment:${segment.number}`,
    async load() {
      const { items } = await api.get("/ai/knowledge/kb/{kbCode}/files/{id}/segments", { ...request, cursor });
      // If the file has become shorter, each save is a conflict, and the typed text stays on the screen.
      return items.find(({ number }) => number === segment.number) ?? segment;
    },
    getFormOptions: ({ id: segmentId, text, revision }) => ({
      initialValues: { text },
      revision,
      submit: (values, context) =>
        api.put("/ai/knowledge/kb/{kbCode}/files/{id}/segments/{segmentId}/text", {
          ...request,
          ...values,
          segmentId,
          baseRevision: context.revision,
        }),
    }),
    renderFields: (form) => <TextAreaField {...form.bind("text")} label={messages.text} rows={12} required />,
  });
}

function SegmentCard(props: SegmentProps) {
  const { base, file, segment } = props;
  const request = { kbCode: base.code, id: file.id, segmentId: segment.id };
  const actions = [
    { label: common.edit, run: () => editSegment(props) },
    {
      label: segment.enabled ? common.disable : common.enable,
      run: () =>
        api.patch("/ai/knowledge/kb/{kbCode}/files/{id}/segments/{segmentId}", {
          ...request,
          enabled: !segment.enabled,
        }),
    },
  ];
  return (
    <article className="card stack compact">
      <div className="spread">
        <div className="row">
          <Badge>{segment.number}</Badge>
          <span className="muted small">{formatLocator(segment.locator)}</span>
          {!segment.enabled && <Badge tone="warning">{messages.disabled}</Badge>}
        </div>
        <div className="row">{canEdit(base) && <ActionButtons variant="quiet" actions={actions} />}</div>
      </div>
      <SegmentText segment={segment} />
    </article>
  );
}

export function SegmentsTab({ base, file }: FileProps) {
  const list = usePagedList("/ai/knowledge/kb/{kbCode}/files/{id}/segments", { kbCode: base.code, id: file.id });
  return (
    <PagedContent list={list} empty={messages.noSegments}>
      {(segments) =>
        segments.map((segment) => (
          <SegmentCard key={segment.number} base={base} file={file} segment={segment} cursor={list.cursor} />
        ))
      }
    </PagedContent>
  );
}

function TextForm({ base, file, page }: FileProps & { page: Schemas["TextPage"] }) {
  const form = useForm({
    draftKey: `file:${file.id}:text`,
    revision: page.revision,
    initialValues: { text: page.text },
    async submit({ text }, { revision }) {
      await api.put("/ai/knowledge/kb/{kbCode}/files/{id}/text", {
        kbCode: base.code,
        id: file.id,
        text,
        baseRevision: revision,
      });
      showToast(common.saved);
    },
  });
  return (
    <Form form={form} submitLabel={messages.saveRevision} isDiscardable>
      <TextAreaField {...form.bind("text")} label={messages.text} rows={20} required />
    </Form>
  );
}

export function TextTab({ base, file }: FileProps) {
  const hasText = file.liveRevision !== null;
  const query = useApi(
    "/ai/knowledge/kb/{kbCode}/files/{id}/text",
    { kbCode: base.code, id: file.id, limit: MAX_EDITABLE_LENGTH },
    { enabled: hasText },
  );
  if (!hasText) return <EmptyState message={messages.noText} />;
  return (
    <QueryView query={query}>
      {(page) =>
        page.nextOffset ? (
          <EmptyState message={messages.textTooLong} />
        ) : (
          <TextForm base={base} file={file} page={page} />
        )
      }
    </QueryView>
  );
}
