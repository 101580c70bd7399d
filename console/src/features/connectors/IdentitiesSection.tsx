import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import {
  Badge,
  Detail,
  FilterSelect,
  openFormDialog,
  PagedTable,
  Section,
  usePagedList,
  useSearchParam,
} from "@/components";
import { common } from "@/i18n/common";
import { formatList } from "@/i18n/format";
import { EMPTY_GRANTEE, GranteeFields, toGrantee } from "../access/grantees";
import { type Audience, PLATFORM_DOMAIN, useAudienceNames } from "../directory/directory";
import { messages } from "./messages";

type Identity = Schemas["IdentityView"];

const getIdentityName = ({ name, sourceId }: Identity) => name ?? sourceId;
const hasLink = ({ subject, group, nobody }: Identity) => Boolean(subject || group || nobody);

function listGrantees(identity: Identity): Audience[] {
  if (hasLink(identity)) return identity.nobody ? [] : [{ ...identity, domain: identity.domain ?? PLATFORM_DOMAIN }];
  return identity.matchedSubjects.map((subject) => ({ domain: PLATFORM_DOMAIN, subject, group: null }));
}

export function IdentitiesSection({ request }: { request: { kbCode: string; id: string } }) {
  const [unmapped, setUnmapped] = useSearchParam("unmapped");
  const list = usePagedList("/ai/knowledge/kb/{kbCode}/connectors/{id}/identities", {
    ...request,
    unmapped: unmapped !== "",
  });
  const describeGrantee = useAudienceNames(list.items.flatMap(listGrantees));
  const saveLink = (link: Schemas["IdentityLink"]) =>
    api.patch("/ai/knowledge/kb/{kbCode}/connectors/{id}/identities", { ...request, links: [link] });
  const openLinkDialog = (identity: Identity) =>
    openFormDialog({
      title: messages.link,
      description: getIdentityName(identity),
      draftKey: null,
      initialValues: { ...EMPTY_GRANTEE, kind: identity.kind === "GROUP" ? identity.kind : EMPTY_GRANTEE.kind },
      submit: (values) => saveLink({ sourceId: identity.sourceId, ...toGrantee(values) }),
      renderFields: (form) => <GranteeFields form={form} allowsGroups />,
    });
  function renderMapping(identity: Identity) {
    if (identity.nobody) return messages.markNobody;
    return formatList(listGrantees(identity).map(describeGrantee)) || <Badge tone="warning">{messages.unmapped}</Badge>;
  }
  const filterOptions = [
    { value: "", label: common.all },
    { value: "true", label: messages.onlyUnmapped },
  ];
  return (
    <Section
      title={messages.identities}
      description={messages.identitiesHint}
      actions={<FilterSelect label={messages.mapsTo} value={unmapped} onChange={setUnmapped} options={filterOptions} />}
    >
      <PagedTable
        list={list}
        label={messages.identities}
        empty={messages.noIdentities}
        isFiltered={unmapped !== ""}
        getKey={({ sourceId }) => sourceId}
        getName={getIdentityName}
        columns={[
          {
            header: messages.identity,
            render: (identity) => (
              <Detail note={identity.email ?? (identity.name && identity.sourceId)}>{getIdentityName(identity)}</Detail>
            ),
          },
          { header: messages.mapsTo, render: renderMapping },
        ]}
        getActions={(identity) => [
          { label: messages.link, run: () => openLinkDialog(identity) },
          !hasLink(identity) && {
            label: messages.markNobody,
            run: () => saveLink({ sourceId: identity.sourceId, nobody: true }),
          },
          hasLink(identity) && {
            label: messages.unlink,
            confirm: { title: messages.unlink, message: messages.unlinkMessage({ name: getIdentityName(identity) }) },
            run: () => saveLink({ sourceId: identity.sourceId }),
          },
        ]}
      />
    </Section>
  );
}
