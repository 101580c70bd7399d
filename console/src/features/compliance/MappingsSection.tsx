import { api } from "@/api/client";
import { hasErrorCode, LocalizedError } from "@/api/problem";
import type { Schemas } from "@/api/types";
import {
  confirmAction,
  type Option,
  openFormDialog,
  PagedTable,
  Section,
  SelectField,
  usePagedList,
} from "@/components";
import { common } from "@/i18n/common";
import { PLATFORM_DOMAIN, useApplications, useAudienceNames } from "../directory/directory";
import { ApplicationUserField, DirectoryField } from "../directory/fields";
import { AddButton, toNamedOptions } from "../shared/controls";
import { shared } from "../shared/messages";
import { holdMessages, mappingMessages, messages } from "./messages";
import { DestructionPreview } from "./retention";

async function saveMapping(mapping: { userId: string; domain: string; subject: string }) {
  try {
    await api.post("/api/user-mappings", mapping);
  } catch (error) {
    if (!hasErrorCode(error, "CONFIRMATION_REQUIRED")) throw error;
    const { wouldDestroy, confirmation } = error.document as unknown as Schemas["RetentionPreview"];
    const isConfirmed = await confirmAction({
      title: holdMessages.reviewTitle,
      message: (
        <>
          <p>{mappingMessages.extendsPolicy}</p>
          <DestructionPreview entries={wouldDestroy} />
        </>
      ),
      confirmLabel: holdMessages.destroy,
      run: () => api.post("/api/user-mappings", { ...mapping, confirmation }),
    });
    if (!isConfirmed) throw new LocalizedError(shared.nothingChanged);
  }
}

function createMapping(applications: Option[]) {
  return openFormDialog({
    title: mappingMessages.add,
    draftKey: "new-mapping",
    initialValues: { user: null as Option | null, domain: applications[0]?.value ?? "", subject: "" },
    submit: ({ user, domain, subject }) => saveMapping({ userId: user?.value ?? "", domain, subject: subject.trim() }),
    renderFields: (form) => (
      <>
        <DirectoryField kind="USER" {...form.bind("user")} />
        <SelectField {...form.bind("domain")} label={shared.application} options={applications} required />
        <ApplicationUserField {...form.bind("subject")} domain={form.values.domain} />
      </>
    ),
  });
}

const toPlatformUser = ({ userId }: Schemas["MappingView"]) => ({ domain: PLATFORM_DOMAIN, subject: userId });

export function MappingsSection() {
  const list = usePagedList("/api/user-mappings", {});
  const applications = toNamedOptions(useApplications());
  const describeAudience = useAudienceNames([...list.items, ...list.items.map(toPlatformUser)]);
  return (
    <Section
      title={messages.mappings}
      description={mappingMessages.description}
      actions={
        applications.length > 0 && <AddButton label={mappingMessages.add} onClick={() => createMapping(applications)} />
      }
    >
      <PagedTable
        list={list}
        label={messages.mappings}
        empty={applications.length > 0 ? mappingMessages.empty : mappingMessages.noApplications}
        columns={[
          { header: shared.user, render: (mapping) => describeAudience(toPlatformUser(mapping)) },
          { header: mappingMessages.identity, render: describeAudience },
        ]}
        getActions={(mapping) => [
          {
            label: common.remove,
            confirm: {
              title: mappingMessages.removeTitle({ name: describeAudience(mapping) }),
              message: mappingMessages.remove,
            },
            run: () => api.delete("/api/user-mappings/{id}", { id: mapping.id }),
          },
        ]}
      />
    </Section>
  );
}
