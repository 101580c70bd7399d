import { api } from "@/api/client";
import {
  Badge,
  Button,
  CheckboxField,
  Detail,
  Notice,
  openDialog,
  openFormDialog,
  PagedTable,
  Section,
  usePagedList,
} from "@/components";
import { common } from "@/i18n/common";
import { formatDateTime, formatList } from "@/i18n/format";
import { useAudienceNames } from "../directory/directory";
import { getPersonLabel, NO_PERSON, PersonField, toPerson } from "../directory/fields";
import { serviceNames, shared } from "../shared/messages";
import { erasureMessages, erasureStateNames, messages } from "./messages";
import { Receipt } from "./Receipt";

const TONES = { RUNNING: "info", HELD: "warning", COMPLETED: "success" } as const;

function erasePerson() {
  return openFormDialog({
    title: erasureMessages.erasePerson,
    submitLabel: erasureMessages.erase,
    isDestructive: true,
    // A draft would preselect a person.
    draftKey: null,
    initialValues: { person: NO_PERSON, isChecked: false },
    submit: ({ person }) => api.post("/api/erasures", { person: toPerson(person), confirmation: "ERASE_PERSON" }),
    renderFields(form) {
      const name = getPersonLabel(form.values.person);
      return (
        <>
          <PersonField value={form.values.person} onChange={(person) => form.setValues({ person, isChecked: false })} />
          {name && <Notice tone="danger">{erasureMessages.eraseMessage({ name })}</Notice>}
          <CheckboxField {...form.bind("isChecked")} label={erasureMessages.confirmPerson} required />
        </>
      );
    },
  });
}

export function ErasuresSection() {
  const list = usePagedList(
    "/api/erasures",
    {},
    { pollWhile: ({ items }) => items.some(({ state }) => state !== "COMPLETED") },
  );
  const describeAudience = useAudienceNames(list.items.flatMap(({ identities }) => identities));
  return (
    <Section
      title={messages.erasures}
      description={erasureMessages.description}
      actions={<Button onClick={erasePerson}>{erasureMessages.erasePerson}</Button>}
    >
      <PagedTable
        list={list}
        label={messages.erasures}
        empty={erasureMessages.empty}
        columns={[
          { header: shared.person, render: ({ identities }) => identities.map(describeAudience).join(", ") },
          {
            header: common.status,
            render({ state, waitingFor }) {
              const services = formatList(waitingFor.map((service) => serviceNames[service]));
              return (
                <Detail note={services && erasureMessages.waitingFor({ services })}>
                  <Badge tone={TONES[state]}>{erasureStateNames[state]}</Badge>
                </Detail>
              );
            },
          },
          { header: erasureMessages.requested, layout: "nowrap", render: ({ createdAt }) => formatDateTime(createdAt) },
        ]}
        getActions={({ id }) => [
          {
            label: erasureMessages.receipt,
            run: () =>
              openDialog({ title: erasureMessages.receiptTitle, size: "wide", render: () => <Receipt id={id} /> }),
          },
        ]}
      />
    </Section>
  );
}
