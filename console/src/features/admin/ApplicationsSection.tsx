import { api } from "@/api/client";
import { LocalizedError } from "@/api/problem";
import type { Schemas } from "@/api/types";
import {
  Detail,
  NameField,
  NumberField,
  openFormDialog,
  PagedTable,
  Section,
  showSecrets,
  splitLines,
  TextAreaField,
  usePagedList,
} from "@/components";
import { common } from "@/i18n/common";
import { AddButton, buildToggleAction, EnabledBadge } from "../shared/controls";
import { shared } from "../shared/messages";
import { applicationMessages, messages } from "./messages";

type Application = Schemas["EmbedAppView"];

// The API's defaults. An empty field sends null, which removes the limit.
const NEW_APPLICATION = { name: "", allowedOrigins: [], requestsPerMinute: 120, tokensPerDay: 2_000_000 };
const ORIGIN_PATTERN = /^https?:\/\/[^\s/?#*@]+\/?$/i;

function showCredentials({ id, secret }: Schemas["EmbedAppWithSecret"]) {
  showSecrets({ [shared.identifier]: id, [shared.secret]: secret });
}

async function openApplicationDialog(application?: Application) {
  const { name, allowedOrigins, requestsPerMinute, tokensPerDay } = application ?? NEW_APPLICATION;
  const outcome = await openFormDialog({
    title: application ? shared.editTitle({ name }) : applicationMessages.register,
    draftKey: `application:${application?.id}`,
    initialValues: { name, allowedOrigins: allowedOrigins.join("\n"), requestsPerMinute, tokensPerDay },
    async submit(values) {
      const fields = { ...values, allowedOrigins: splitLines(values.allowedOrigins) };
      if (!fields.allowedOrigins.every((origin) => ORIGIN_PATTERN.test(origin))) {
        throw new LocalizedError(applicationMessages.invalidOrigin, "allowedOrigins");
      }
      if (!application) return api.post("/api/embed-apps", fields);
      await api.patch("/api/embed-apps/{id}", { id: application.id, ...fields });
    },
    renderFields: (form) => (
      <>
        <NameField {...form.bind("name")} />
        <TextAreaField
          {...form.bind("allowedOrigins")}
          label={applicationMessages.origins}
          hint={applicationMessages.originsHint}
          placeholder="https://shop.example"
        />
        <NumberField
          {...form.bind("requestsPerMinute")}
          label={applicationMessages.requestsPerMinute}
          hint={shared.noLimitHint}
          min={1}
        />
        <NumberField
          {...form.bind("tokensPerDay")}
          label={applicationMessages.tokensPerDay}
          hint={shared.noLimitHint}
          min={0}
        />
      </>
    ),
  });
  if (outcome?.result) showCredentials(outcome.result);
}

function listActions(application: Application) {
  const { id, name, disabled } = application;
  return [
    { label: common.edit, run: () => openApplicationDialog(application) },
    {
      label: shared.newSecret,
      confirm: { title: shared.newSecretTitle({ name }), message: applicationMessages.replaceSecret },
      run: () => api.post("/api/embed-apps/{id}/secret", { id }).then(showCredentials),
    },
    buildToggleAction({ name, isEnabled: !disabled, message: applicationMessages.disable }, (isEnabled) =>
      api.patch("/api/embed-apps/{id}", { id, disabled: !isEnabled }),
    ),
  ];
}

export function ApplicationsSection() {
  const list = usePagedList("/api/embed-apps", {});
  return (
    <Section
      title={messages.applications}
      description={applicationMessages.description}
      actions={<AddButton label={applicationMessages.register} onClick={() => openApplicationDialog()} />}
    >
      <PagedTable
        list={list}
        label={messages.applications}
        empty={applicationMessages.empty}
        columns={[
          { header: common.name, render: ({ id, name }) => <Detail note={id}>{name}</Detail> },
          { header: applicationMessages.origins, render: ({ allowedOrigins }) => allowedOrigins.join(", ") || "–" },
          { header: common.status, render: ({ disabled }) => <EnabledBadge isEnabled={!disabled} /> },
        ]}
        getName={({ name }) => name}
        getActions={listActions}
      />
    </Section>
  );
}
