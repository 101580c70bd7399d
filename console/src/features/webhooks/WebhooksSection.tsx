import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import {
  CheckboxField,
  CheckboxGroupField,
  Detail,
  openDialog,
  openFormDialog,
  PagedTable,
  Section,
  showSecrets,
  TextField,
  usePagedList,
} from "@/components";
import { common } from "@/i18n/common";
import { joinItems } from "@/i18n/format";
import { AddButton, buildDeleteAction, buildToggleAction, EnabledBadge, toOptions } from "../shared/controls";
import { shared } from "../shared/messages";
import { Deliveries } from "./Deliveries";
import { eventNames, messages } from "./messages";

type Webhook = Schemas["WebhookView"];

const getName = ({ description, url }: Webhook) => description || url;

async function openWebhookDialog(webhook?: Webhook) {
  const outcome = await openFormDialog({
    title: webhook ? shared.editTitle({ name: getName(webhook) }) : messages.add,
    draftKey: `webhook:${webhook?.id}`,
    initialValues: { url: webhook?.url ?? "", description: webhook?.description ?? "", events: webhook?.events ?? [] },
    async submit(values, { changes }) {
      if (!webhook) return api.post("/api/webhooks", values);
      await api.patch("/api/webhooks/{id}", { id: webhook.id, ...changes });
    },
    renderFields: (form) => (
      <>
        <TextField {...form.bind("url")} label={shared.url} type="url" maxLength={2000} required />
        <TextField {...form.bind("description")} label={common.description} maxLength={200} />
        <CheckboxGroupField
          {...form.bind("events")}
          label={messages.events}
          hint={messages.eventsHint}
          options={toOptions(eventNames).filter(({ value }) => value !== "webhook.test")}
        />
      </>
    ),
  });
  if (outcome?.result) showSecrets({ [shared.secret]: outcome.result.secret });
}

async function replaceSecret(webhook: Webhook) {
  const outcome = await openFormDialog({
    title: shared.newSecretTitle({ name: getName(webhook) }),
    submitLabel: shared.newSecret,
    isDestructive: true,
    draftKey: null,
    initialValues: { hasLeaked: false },
    submit: ({ hasLeaked }) =>
      api.post("/api/webhooks/{id}/secret", { id: webhook.id, overlapSeconds: hasLeaked ? 0 : undefined }),
    renderFields: (form) => (
      <CheckboxField {...form.bind("hasLeaked")} label={messages.hasLeaked} hint={messages.overlapHint} />
    ),
  });
  if (outcome) showSecrets({ [shared.secret]: outcome.result.secret });
}

function listActions(webhook: Webhook) {
  const { id, enabled } = webhook;
  const name = getName(webhook);
  const showDeliveries = () =>
    openDialog({ title: name, size: "wide", render: () => <Deliveries webhook={webhook} /> });
  return [
    { label: messages.deliveries, run: showDeliveries },
    enabled && {
      label: messages.sendTest,
      run: () => api.post("/api/webhooks/{id}/test", { id }).then(showDeliveries),
    },
    { label: common.edit, run: () => openWebhookDialog(webhook) },
    { label: shared.newSecret, run: () => replaceSecret(webhook) },
    buildToggleAction({ name, isEnabled: enabled, message: messages.disable }, (isEnabled) =>
      api.patch("/api/webhooks/{id}", { id, enabled: isEnabled }),
    ),
    buildDeleteAction(name, messages.delete, () => api.delete("/api/webhooks/{id}", { id })),
  ];
}

export function WebhooksSection() {
  const list = usePagedList("/api/webhooks", {});
  return (
    <Section
      title={messages.webhooks}
      description={messages.description}
      actions={<AddButton label={messages.add} onClick={() => openWebhookDialog()} />}
    >
      <PagedTable
        list={list}
        label={messages.webhooks}
        empty={messages.empty}
        columns={[
          { header: shared.url, render: ({ url, description }) => <Detail note={description}>{url}</Detail> },
          {
            header: messages.events,
            render: ({ events }) => joinItems(events.map((type) => eventNames[type])) || messages.allEvents,
          },
          { header: common.status, render: ({ enabled }) => <EnabledBadge isEnabled={enabled} /> },
        ]}
        getName={getName}
        getActions={listActions}
      />
    </Section>
  );
}
