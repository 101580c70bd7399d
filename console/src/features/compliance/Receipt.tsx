import { Download } from "lucide-react";
import { useApi } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { Button, Detail, Properties, QueryView, Table } from "@/components";
import { findMessage } from "@/i18n/catalog";
import { common } from "@/i18n/common";
import { formatDateTime, formatNumber } from "@/i18n/format";
import { getCaller } from "@/session/session";
import { useAudienceNames } from "../directory/directory";
import { serviceNames, shared } from "../shared/messages";
import { erasureStateNames, keptReasons, erasureMessages as messages, outOfReachTexts } from "./messages";
import { getDataName } from "./retention";

type Summary = [label: string, value: string][];

const COUNT_NAMES = ["removed", "held", "kept"] as const;

const translateOutOfReach = (text: string) => findMessage(outOfReachTexts, text.match(/^\w*/)?.[0] ?? "") ?? text;

function getReason({ data, held, kept }: Schemas["ReceiptLine"]): string | undefined {
  if (held > 0) return messages.heldReason;
  return kept > 0 ? findMessage(keptReasons, data) : undefined;
}

function buildSummary(receipt: Schemas["Receipt"], person: string, formatTime: (time: string) => string): Summary {
  return [
    [shared.person, person],
    [messages.tenant, getCaller().tenant.name],
    [common.status, erasureStateNames[receipt.state]],
    [messages.requested, formatTime(receipt.createdAt)],
    [messages.completed, receipt.completedAt ? formatTime(receipt.completedAt) : "–"],
    [shared.identifier, receipt.id],
  ];
}

function downloadReceipt(receipt: Schemas["Receipt"], person: string) {
  const summary = buildSummary(receipt, person, (time) => `${formatDateTime(time)} (${time})`);
  const lines = [
    messages.receiptTitle,
    "",
    ...summary.map(([label, value]) => `${label}: ${value}`),
    "",
    ...receipt.lines.map((line) => {
      const counts = COUNT_NAMES.map((name) => `${messages[name]} ${line[name]}`).join(", ");
      return `${getDataName(line.data)} (${serviceNames[line.owner]}): ${counts}. ${getReason(line) ?? ""}`.trim();
    }),
    "",
    `${messages.outOfReach}:`,
    ...receipt.outOfReach.map((text) => `- ${translateOutOfReach(text)}`),
  ];
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([`${lines.join("\n")}\n`], { type: "text/plain;charset=utf-8" }));
  link.download = `erasure-${receipt.id}.txt`;
  link.click();
  URL.revokeObjectURL(link.href);
}

export function Receipt({ id }: { id: string }) {
  const query = useApi("/api/erasures/{id}", { id }, { pollWhile: ({ state }) => state !== "COMPLETED" });
  const identities = query.data?.identities ?? [];
  const person = identities.map(useAudienceNames(identities)).join(", ");
  return (
    <QueryView query={query}>
      {(receipt) => (
        <>
          <Properties entries={buildSummary(receipt, person, formatDateTime)} />
          <div className="row">
            <Button icon={Download} onClick={() => downloadReceipt(receipt, person)}>
              {messages.downloadReceipt}
            </Button>
          </div>
          <Table
            label={messages.receipt}
            items={receipt.lines}
            columns={[
              {
                header: messages.data,
                render: (line) => <Detail note={getReason(line)}>{getDataName(line.data)}</Detail>,
              },
              ...COUNT_NAMES.map((name) => ({
                header: messages[name],
                layout: "number" as const,
                render: (line: Schemas["ReceiptLine"]) => formatNumber(line[name]),
              })),
            ]}
          />
          <h3>{messages.outOfReach}</h3>
          <ul className="item-list">
            {receipt.outOfReach.map((text) => (
              <li key={text}>{translateOutOfReach(text)}</li>
            ))}
          </ul>
        </>
      )}
    </QueryView>
  );
}
