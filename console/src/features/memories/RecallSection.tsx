import { useState } from "react";
import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import { Form, Notice, Section, Table, TextField, useForm } from "@/components";
import { common } from "@/i18n/common";
import { messages } from "./messages";

export function RecallSection() {
  const [result, setResult] = useState<Schemas["Recalled"]>();
  const form = useForm({
    draftKey: "recall-test",
    isQuery: true,
    initialValues: { query: "" },
    submit(values) {
      setResult(undefined);
      return api.post("/api/me/memories/recall", values);
    },
    onSuccess: setResult,
  });
  return (
    <Section title={messages.recallTest} description={messages.recallHint}>
      <Form form={form} submitLabel={messages.recall}>
        <TextField {...form.bind("query")} label={common.question} maxLength={4000} required />
      </Form>
      {result?.partial && <Notice tone="warning">{messages.partial}</Notice>}
      {result?.items.length === 0 && <Notice>{messages.nothingRecalled}</Notice>}
      {result && result.items.length > 0 && (
        <Table
          label={messages.memories}
          items={result.items}
          columns={[
            { header: messages.content, render: ({ content }) => <p className="plain-text">{content}</p> },
            { header: common.relevance, layout: "number", render: ({ score }) => score.toFixed(2) },
          ]}
        />
      )}
    </Section>
  );
}
