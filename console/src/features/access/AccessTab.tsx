import { useState } from "react";
import { Link } from "react-router";
import { refreshQueries } from "@/api/queries";
import type { RequestOf, Schemas } from "@/api/types";
import {
  Form,
  Notice,
  PagedTable,
  QueryView,
  Section,
  splitLines,
  Table,
  TextAreaField,
  useForm,
  usePagedList,
} from "@/components";
import { common } from "@/i18n/common";
import { formatList } from "@/i18n/format";
import { type Base, getFileRoute } from "../bases/base";
import { useAudienceNames } from "../directory/directory";
import type { FileProps } from "../files/FilePage";
import { describeGrantTarget, GrantsSection } from "./GrantsSection";
import { EMPTY_GRANTEE, GranteeFields, isEmbedUser, toGrantee } from "./grantees";
import { messages, reasonMessages } from "./messages";

type AccessQuestion = RequestOf<"get", "/ai/knowledge/kb/{kbCode}/access">;

function FileExplanation({ access: { retrievable, reason, sourceEntries } }: { access: Schemas["FileAccess"] }) {
  return (
    <>
      <Notice tone={retrievable ? "success" : "warning"}>
        <b>{retrievable ? common.yes : common.no}</b> · {reasonMessages[reason]}
      </Notice>
      {sourceEntries.length > 0 && (
        <Table
          label={messages.sourceEntry}
          items={sourceEntries}
          columns={[
            { header: messages.sourceEntry, render: ({ sourceId }) => sourceId },
            { header: common.type, render: ({ allows }) => (allows ? messages.entryAllows : messages.entryDenies) },
            {
              header: messages.entryApplies,
              render: (entry) => (entry.includesPrincipal || entry.unmappedDenial ? common.yes : common.no),
            },
          ]}
        />
      )}
    </>
  );
}

function AccessReport({ question }: { question: AccessQuestion }) {
  const list = usePagedList("/ai/knowledge/kb/{kbCode}/access", question, { keepsPreviousData: false });
  const describeGrantee = useAudienceNames(list.items.flatMap(({ grants }) => grants));
  const report = list.query.data;
  if (question.fileId)
    return <QueryView query={list.query}>{({ file }) => file && <FileExplanation access={file} />}</QueryView>;
  const reasonWithoutGrant =
    report?.accessMode === "ALL_CALLERS" ? reasonMessages.ALL_CALLERS : reasonMessages.SOURCE_ALLOWS;
  const renderReasons = ({ grants }: Schemas["RetrievableFile"]) =>
    grants.length > 0
      ? grants.map((grant) => <p key={grant.id}>{`${describeGrantee(grant)} → ${describeGrantTarget(grant)}`}</p>)
      : reasonWithoutGrant;
  return (
    <>
      {report && !report.active && <Notice tone="warning">{reasonMessages.PRINCIPAL_DISABLED}</Notice>}
      {report?.active && !report.directSearch && (
        <Notice>
          {report.agents.length > 0
            ? messages.throughAgents({ agents: formatList(report.agents) })
            : reasonMessages.NO_ROLE_OR_AGENT}
        </Notice>
      )}
      <PagedTable
        list={list}
        label={messages.checkPerson}
        empty={messages.noFiles}
        getKey={({ fileId }) => fileId}
        columns={[
          {
            header: messages.file,
            render: ({ fileId, fileName }) => <Link to={getFileRoute(question.kbCode, fileId)}>{fileName}</Link>,
          },
          { header: messages.why, render: renderReasons },
        ]}
      />
    </>
  );
}

function AccessCheck({ base, fileId }: { base: Base; fileId?: string }) {
  const [question, setQuestion] = useState<AccessQuestion>();
  const form = useForm({
    draftKey: `base:${base.id}:accessCheck`,
    isQuery: true,
    initialValues: { ...EMPTY_GRANTEE, groups: "" },
    async submit(values) {
      const { domain, subject = "" } = toGrantee(values);
      setQuestion({
        kbCode: base.code,
        domain,
        subject,
        fileId,
        groups: isEmbedUser(values) ? splitLines(values.groups) : [],
        effective: true,
      });
      await refreshQueries();
    },
  });
  return (
    <Section title={fileId ? messages.checkFile : messages.checkPerson}>
      <Form form={form} submitLabel={messages.check}>
        <GranteeFields form={form} />
        {isEmbedUser(form.values) && (
          <TextAreaField
            {...form.bind("groups")}
            label={messages.tokenGroups}
            hint={messages.tokenGroupsHint}
            rows={2}
          />
        )}
      </Form>
      {question && <AccessReport question={question} />}
    </Section>
  );
}

export function AccessTab({ base }: { base: Base }) {
  return (
    <>
      <GrantsSection base={base} />
      <AccessCheck base={base} />
    </>
  );
}

export function FileAccessTab({ base, file }: FileProps) {
  return (
    <>
      {file.source?.permissions ? <Notice>{messages.sourceDecides}</Notice> : <GrantsSection base={base} file={file} />}
      <AccessCheck base={base} fileId={file.id} />
    </>
  );
}
