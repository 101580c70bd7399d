import { useState } from "react";
import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import { Badge, Detail, Disclosure, FilterSelect, PagedTable, usePagedList } from "@/components";
import { findMessage } from "@/i18n/catalog";
import { common } from "@/i18n/common";
import { formatDateTime } from "@/i18n/format";
import { toOptions } from "../shared/controls";
import { shared } from "../shared/messages";
import { deliveryStateNames, eventNames, messages } from "./messages";

const TONES = { PENDING: "warning", DELIVERED: "success", FAILED: "danger" } as const;

function DeliveryResult({ state, error, responseStatus }: Schemas["DeliveryView"]) {
  const failure = responseStatus ? messages.responseStatus({ status: responseStatus }) : messages.noResponse;
  return (
    <Detail note={error && failure}>
      <Badge tone={TONES[state]}>{deliveryStateNames[state]}</Badge>
    </Detail>
  );
}

export function Deliveries({ webhook: { id, enabled } }: { webhook: Schemas["WebhookView"] }) {
  const [state, setState] = useState("");
  const list = usePagedList(
    "/api/webhooks/{id}/deliveries",
    { id, state: (state || undefined) as Schemas["DeliveryState"] | undefined },
    { pollWhile: ({ items }) => items.some((delivery) => delivery.state === "PENDING") },
  );
  return (
    <>
      <div className="row">
        <FilterSelect
          label={common.status}
          options={[{ value: "", label: common.all }, ...toOptions(deliveryStateNames)]}
          value={state}
          onChange={setState}
        />
      </div>
      <PagedTable
        list={list}
        label={messages.deliveries}
        empty={messages.noDeliveries}
        isFiltered={state !== ""}
        columns={[
          {
            header: messages.event,
            render: ({ event, error }) => (
              <Disclosure title={findMessage(eventNames, event.type) ?? event.type}>
                <pre lang="en">{[JSON.stringify(event, null, 2), error].filter(Boolean).join("\n\n")}</pre>
              </Disclosure>
            ),
          },
          { header: common.status, render: (delivery) => <DeliveryResult {...delivery} /> },
          { header: messages.attempts, layout: "number", render: ({ attempts }) => attempts },
          { header: shared.time, layout: "nowrap", render: ({ createdAt }) => formatDateTime(createdAt) },
        ]}
        getActions={(delivery) => [
          enabled && {
            label: messages.sendAgain,
            run: () => api.post("/api/webhooks/{id}/deliveries/{deliveryId}/retry", { id, deliveryId: delivery.id }),
          },
        ]}
      />
    </>
  );
}
