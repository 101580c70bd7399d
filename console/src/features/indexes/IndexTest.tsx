import { useState } from "react";
import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import { Detail, Disclosure, Form, Notice, SelectField, Table, TextField, useForm } from "@/components";
import { common } from "@/i18n/common";
import { hasRight } from "@/session/permissions";
import { useApplications } from "../directory/directory";
import { ApplicationUserField } from "../directory/fields";
import { causeMessages, messages } from "./messages";

type Result = Schemas["LiveRecords"] & Partial<Schemas["IndexTestResult"]>;

function TestResult({ items, partial, cause, resolverError }: Result) {
  const emptyText = cause ? causeMessages[cause] : messages.noRecords;
  return (
    <>
      {(items.length === 0 || partial) && (
        <Notice tone="warning">
          <p>{items.length === 0 ? emptyText : messages.partial}</p>
          {resolverError && (
            <Disclosure title={common.details}>
              <p lang="en">{resolverError}</p>
            </Disclosure>
          )}
        </Notice>
      )}
      {items.length > 0 && (
        <Table
          label={messages.record}
          items={items}
          columns={[
            {
              header: messages.record,
              render: ({ title, text }) => <Detail note={<span className="plain-text">{text}</span>}>{title}</Detail>,
            },
            { header: common.relevance, layout: "number", render: ({ score }) => score.toFixed(2) },
          ]}
        />
      )}
    </>
  );
}

export function IndexTest({ index: { id, role } }: { index: Schemas["IndexView"] }) {
  const [result, setResult] = useState<Result>();
  const applications = useApplications() ?? [];
  const isAdmin = role === "ADMIN";
  const form = useForm({
    draftKey: `index-test:${id}`,
    isQuery: true,
    initialValues: { query: "", domain: "", subject: "", groups: "" },
    submit({ query, domain, subject, groups }): Promise<Result> {
      setResult(undefined);
      if (!isAdmin) return api.post("/api/business-indexes/{id}/search", { id, query });
      const groupIds = groups.split(/[,，]/).flatMap((group) => group.trim() || []);
      const customer = domain ? { domain, subject: subject.trim(), groups: groupIds } : undefined;
      return api.post("/api/business-indexes/{id}/test", { id, query, customer });
    },
    onSuccess: setResult,
  });
  const { domain } = form.values;
  return (
    <>
      <Form form={form} submitLabel={common.search}>
        <TextField {...form.bind("query")} label={common.question} required autoFocus />
        {isAdmin && hasRight("IDENTITY_MANAGE") && applications.length > 0 && (
          <div className="columns">
            <SelectField
              {...form.bind("domain")}
              label={messages.testAs}
              emptyLabel={messages.myself}
              options={applications.map(({ id, name }) => ({ value: id, label: messages.userOf({ name }) }))}
            />
            {domain && <ApplicationUserField {...form.bind("subject")} domain={domain} />}
            {domain && (
              <TextField {...form.bind("groups")} label={messages.customerGroups} hint={messages.customerGroupsHint} />
            )}
          </div>
        )}
      </Form>
      {result && <TestResult {...result} />}
    </>
  );
}
