import { Bot, Plus } from "lucide-react";
import { Link, Route, Routes } from "react-router";
import { api } from "@/api/client";
import { useAllItems } from "@/api/queries";
import type { Schemas } from "@/api/types";
import {
  buildRoute,
  Detail,
  LinkButton,
  NotFoundPage,
  navigateTo,
  PagedTable,
  PageHeader,
  usePagedList,
} from "@/components";
import { common } from "@/i18n/common";
import { hasRole } from "@/session/permissions";
import type { Feature } from "@/shell/feature";
import { buildDeleteAction, EnabledBadge } from "../shared/controls";
import { AgentPage, NewAgentPage } from "./AgentPage";
import { messages } from "./messages";

function AgentName({ code, name, description, definition }: Schemas["AgentView"]) {
  return (
    <Detail note={description || code}>
      {definition ? <Link to={buildRoute`/agents/edit/${code}`}>{name}</Link> : name}
    </Detail>
  );
}

function AgentList() {
  const list = usePagedList("/ai/agents", {});
  const baseNames = new Map(useAllItems("/ai/knowledge/kb", {}).data?.map(({ code, name }) => [code, name]));
  return (
    <>
      <PageHeader
        title={messages.agents}
        description={messages.description}
        actions={
          <LinkButton to="/agents/new" variant="primary" icon={Plus}>
            {messages.newAgent}
          </LinkButton>
        }
      />
      <PagedTable
        list={list}
        label={messages.agents}
        empty={messages.empty}
        getKey={({ code }) => code}
        columns={[
          { header: common.name, render: (agent) => <AgentName {...agent} /> },
          {
            header: messages.bases,
            render: ({ definition }) => definition?.bases.map((code) => baseNames.get(code) ?? code).join(", ") || "–",
          },
          { header: common.status, render: ({ mayCall }) => <EnabledBadge isEnabled={mayCall} /> },
        ]}
        getActions={({ code, name, mayCall, definition }) => [
          mayCall && { label: messages.ask, run: () => navigateTo(buildRoute`/ask/agent/${code}`) },
          definition &&
            buildDeleteAction(name, messages.deleteAgent, () =>
              api.delete("/ai/agents/{agentCode}", { agentCode: code }),
            ),
        ]}
      />
    </>
  );
}

function AgentRoutes() {
  return (
    <Routes>
      <Route index element={<AgentList />} />
      <Route path="new" element={<NewAgentPage />} />
      <Route path="edit/:agentCode/*" element={<AgentPage />} />
      <Route path="*" element={<NotFoundPage />} />
    </Routes>
  );
}

export const agentsFeature: Feature = {
  path: "agents",
  Component: AgentRoutes,
  getLabel: () => messages.agents,
  icon: Bot,
  section: "build",
  isAllowed: () => hasRole("EDITOR"),
};
