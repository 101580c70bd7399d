import { api } from "@/api/client";
import { useAllItems, useApi } from "@/api/queries";
import type { Schemas } from "@/api/types";
import {
  Form,
  NumberField,
  PagedTable,
  QueryView,
  Section,
  Statistics,
  showToast,
  useForm,
  usePagedList,
  useSearchParam,
} from "@/components";
import { common } from "@/i18n/common";
import { formatNumber } from "@/i18n/format";
import { useApplications, useAudienceNames } from "../directory/directory";
import { DateFilter } from "../shared/controls";
import { shared } from "../shared/messages";
import { messages, usageMessages } from "./messages";

type Usage = Schemas["UsageView"];

const TOTAL_NAMES = ["calls", "failures", "inputTokens", "outputTokens", "cost"] as const;

function BudgetForm({ tokensPerDay, tokensPerMonth, ...spending }: Schemas["TokenBudgetView"]) {
  const applications = useApplications() ?? [];
  const form = useForm({
    draftKey: "token-budget",
    initialValues: { tokensPerDay, tokensPerMonth },
    submit: (values) => api.put("/api/models/budget", values),
    onSuccess: () => showToast(common.saved),
  });
  return (
    <>
      <Statistics
        entries={[
          [usageMessages.spentToday, formatNumber(spending.spentToday)],
          [usageMessages.spentThisMonth, formatNumber(spending.spentThisMonth)],
          ...applications.map(({ id, name }): [string, string] | false => {
            const tokenCount = spending.spentTodayByApp[id];
            return !!tokenCount && [usageMessages.spentBy({ name }), formatNumber(tokenCount)];
          }),
        ]}
      />
      <Form form={form}>
        <div className="columns">
          <NumberField
            {...form.bind("tokensPerDay")}
            label={usageMessages.tokensPerDay}
            hint={shared.noLimitHint}
            min={0}
          />
          <NumberField
            {...form.bind("tokensPerMonth")}
            label={usageMessages.tokensPerMonth}
            hint={shared.noLimitHint}
            min={0}
          />
        </div>
      </Form>
    </>
  );
}

function parseCaller({ caller }: Usage) {
  const [, domain = "", ...subjectParts] = caller.split(":");
  return { domain, subject: subjectParts.join(":") };
}

function UsageSection() {
  const [since, setSince] = useSearchParam("since");
  const [until, setUntil] = useSearchParam("until");
  const list = usePagedList("/api/models/usage", { since: since || undefined, until: until || undefined });
  const instances = useAllItems("/api/models/instances", {}).data;
  const describeAudience = useAudienceNames(list.items.map(parseCaller));
  return (
    <Section
      title={usageMessages.usage}
      actions={
        <>
          <DateFilter label={shared.fromDate} value={since} onChange={setSince} />
          <DateFilter label={shared.toDate} value={until} onChange={setUntil} />
        </>
      }
    >
      <PagedTable
        list={list}
        label={usageMessages.usage}
        empty={usageMessages.empty}
        isFiltered={since !== "" || until !== ""}
        columns={[
          {
            header: messages.model,
            render: ({ instanceId }) => instances?.find(({ id }) => id === instanceId)?.name ?? instanceId,
          },
          {
            header: usageMessages.caller,
            render(usage) {
              const caller = parseCaller(usage);
              return caller.domain === "system" ? usageMessages.system : describeAudience(caller);
            },
          },
          ...TOTAL_NAMES.map((name) => ({
            header: usageMessages[name],
            layout: "number" as const,
            render: (usage: Usage) => formatNumber(usage[name]),
          })),
        ]}
      />
    </Section>
  );
}

export function UsageTab() {
  const budgetQuery = useApi("/api/models/budget", {});
  return (
    <>
      <Section title={usageMessages.budget} description={usageMessages.budgetHint}>
        <QueryView query={budgetQuery}>{(budget) => <BudgetForm {...budget} />}</QueryView>
      </Section>
      <UsageSection />
    </>
  );
}
