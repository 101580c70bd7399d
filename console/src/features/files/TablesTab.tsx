import { Table2 } from "lucide-react";
import { useState } from "react";
import { api } from "@/api/client";
import { useApi } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { formatLocator } from "@/chat/passages";
import { Detail, EmptyState, Form, QueryView, Section, Table, TextAreaField, useForm } from "@/components";
import { common } from "@/i18n/common";
import type { FileProps } from "./FilePage";
import { messages } from "./messages";

const quoteIdentifier = (name: string) => `"${name.replaceAll('"', '""')}"`;
const formatCell = (value: unknown) =>
  typeof value === "object" && value !== null ? JSON.stringify(value) : String(value ?? "");

function QuerySection({ base, file, tableName }: FileProps & { tableName: string }) {
  const [result, setResult] = useState<Schemas["TableQueryResult"]>();
  const form = useForm({
    draftKey: `file:${file.id}:sql`,
    isQuery: true,
    initialValues: { sql: `SELECT * FROM ${quoteIdentifier(tableName)} LIMIT 20` },
    submit: ({ sql }) =>
      api.post("/ai/knowledge/kb/{kbCode}/files/{id}/table-queries", { kbCode: base.code, id: file.id, sql }),
    onSuccess: setResult,
  });
  return (
    <Section title={messages.queryTables}>
      <Form form={form} submitLabel={messages.runQuery}>
        <TextAreaField
          {...form.bind("sql")}
          label={messages.sql}
          hint={messages.sqlHint}
          className="monospace"
          spellCheck={false}
          required
        />
      </Form>
      {result && (
        <Table
          label={messages.queryTables}
          items={result.rows}
          columns={result.columns.map(({ name }, index) => ({
            header: name,
            render: (row: unknown[]) => formatCell(row[index]),
          }))}
        />
      )}
      {result?.truncated && <p className="muted">{messages.resultTruncated}</p>}
    </Section>
  );
}

function TableSection({ table }: { table: Schemas["TableView"] }) {
  const notes = [table.caption, messages.rowCount({ count: table.rowCount }), formatLocator(table.locator)];
  return (
    <Section title={table.name} description={notes.filter(Boolean).join(" · ")}>
      <Table
        label={table.name}
        items={table.columns}
        columns={[
          { header: messages.column, render: ({ name }) => name },
          {
            header: common.type,
            render: ({ type, note }) => (
              <Detail note={note}>
                <code>{type}</code>
              </Detail>
            ),
          },
          { header: messages.unit, render: ({ unit }) => unit },
        ]}
      />
    </Section>
  );
}

export function TablesTab({ base, file }: FileProps) {
  return (
    <QueryView query={useApi("/ai/knowledge/kb/{kbCode}/files/{id}/tables", { kbCode: base.code, id: file.id })}>
      {({ items }) =>
        items[0] ? (
          <>
            <QuerySection base={base} file={file} tableName={items[0].name} />
            {items.map((table) => (
              <TableSection key={table.name} table={table} />
            ))}
          </>
        ) : (
          <EmptyState icon={Table2} message={messages.noTables} />
        )
      }
    </QueryView>
  );
}
