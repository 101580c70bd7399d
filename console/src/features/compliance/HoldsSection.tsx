import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import { Badge, Detail, PagedTable, Section, usePagedList } from "@/components";
import { common } from "@/i18n/common";
import { formatDateTime, formatNumber } from "@/i18n/format";
import { useAudienceNames } from "../directory/directory";
import { AddButton } from "../shared/controls";
import { SECONDS_PER_DAY } from "../shared/dates";
import { openHoldDialog } from "./holdDialog";
import { holdMessages, holdStateNames, messages, targetKindNames } from "./messages";

const formatDays = (seconds: number | null) => (seconds ? formatNumber(seconds / SECONDS_PER_DAY) : "–");

/** Lists retention policies if `isPolicy` is true, and otherwise legal holds. */
export function HoldsSection({ isPolicy }: { isPolicy: boolean }) {
  const path = isPolicy ? "/api/retention-policies" : "/api/holds";
  const list = usePagedList(path, {}, { pollWhile: ({ items }) => items.some(({ state }) => state !== "ACTIVE") });
  const describeAudience = useAudienceNames(list.items.flatMap(({ person }) => person ?? []));
  const getName = ({ person, kbCode, conversationId }: Schemas["HoldView"]) =>
    person ? describeAudience(person) : (kbCode ?? conversationId ?? "");
  const title = isPolicy ? messages.policies : messages.holds;
  return (
    <Section
      title={title}
      description={!isPolicy && holdMessages.holdsHint}
      actions={
        <AddButton
          label={isPolicy ? holdMessages.addPolicy : holdMessages.placeHold}
          onClick={() => openHoldDialog(isPolicy)}
        />
      }
    >
      <PagedTable
        list={list}
        label={title}
        empty={isPolicy ? holdMessages.noPolicies : holdMessages.noHolds}
        columns={[
          {
            header: holdMessages.target,
            render: (hold) => <Detail note={targetKindNames[hold.kind]}>{getName(hold)}</Detail>,
          },
          { header: holdMessages.reason, render: ({ reason }) => reason || "–" },
          isPolicy && { header: holdMessages.minDays, layout: "number", render: (hold) => formatDays(hold.minSeconds) },
          isPolicy && { header: holdMessages.maxDays, layout: "number", render: (hold) => formatDays(hold.maxSeconds) },
          {
            header: common.status,
            render: ({ state }) => (
              <Badge tone={state === "ACTIVE" ? "success" : "warning"}>{holdStateNames[state]}</Badge>
            ),
          },
          { header: holdMessages.since, layout: "nowrap", render: ({ createdAt }) => formatDateTime(createdAt) },
        ]}
        getActions={(hold) => [
          hold.state !== "RELEASING" && {
            label: isPolicy ? common.remove : holdMessages.release,
            confirm: {
              title: (isPolicy ? holdMessages.removeTitle : holdMessages.releaseTitle)({ name: getName(hold) }),
              message: holdMessages.releaseMessage,
            },
            run: () => api.delete(`${path}/{id}`, { id: hold.id }),
          },
        ]}
      />
    </Section>
  );
}
