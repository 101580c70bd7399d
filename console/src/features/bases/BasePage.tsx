import { MessageSquare } from "lucide-react";
import { Route, Routes, useParams } from "react-router";
import { useApi } from "@/api/queries";
import { buildRoute, LinkButton, Notice, PageHeader, QueryView, RouteTabs } from "@/components";
import { common } from "@/i18n/common";
import { hasRight } from "@/session/permissions";
import { AccessTab } from "../access/AccessTab";
import { BaseRetentionNotice } from "../compliance/retention";
import { ConnectorPage } from "../connectors/ConnectorPage";
import { ConnectorsTab } from "../connectors/ConnectorsTab";
import { EvaluationTab } from "../evaluation/EvaluationTab";
import { FilePage } from "../files/FilePage";
import { FilesTab } from "../files/FilesTab";
import { AnalysisTab } from "../search/AnalysisTab";
import { RetrievalTab } from "../search/RetrievalTab";
import { type Base, canAdminister, canEdit, getBaseRoute } from "./base";
import { messages } from "./messages";
import { SettingsTab } from "./SettingsTab";
import { SynonymsTab } from "./SynonymsTab";

const canManageConnectors = (base: Base) => canAdminister(base) && hasRight("CONNECTOR_MANAGE");

function BaseTabs({ base }: { base: Base }) {
  const isActive = base.status === "ACTIVE";
  const askLink = (
    <LinkButton variant="primary" icon={MessageSquare} to={buildRoute`/ask/base/${base.code}`}>
      {messages.askBase}
    </LinkButton>
  );
  return (
    <>
      <PageHeader
        title={base.name}
        description={base.description}
        parents={[{ label: messages.title, to: "/bases" }]}
        actions={isActive && askLink}
      />
      {!isActive && <Notice tone="warning">{messages.searchIsOff}</Notice>}
      <BaseRetentionNotice kbCode={base.code} />
      <RouteTabs
        basePath={getBaseRoute(base.code)}
        tabs={[
          { path: "files", label: messages.files, content: <FilesTab base={base} /> },
          canManageConnectors(base) && {
            path: "connectors",
            label: messages.connectors,
            content: <ConnectorsTab base={base} />,
          },
          isActive && { path: "retrieval", label: messages.retrievalTest, content: <RetrievalTab base={base} /> },
          isActive &&
            canEdit(base) && { path: "evaluation", label: messages.evaluation, content: <EvaluationTab base={base} /> },
          canEdit(base) && { path: "hits", label: messages.hitAnalysis, content: <AnalysisTab base={base} /> },
          canEdit(base) && { path: "synonyms", label: messages.synonyms, content: <SynonymsTab base={base} /> },
          canAdminister(base) && { path: "access", label: messages.access, content: <AccessTab base={base} /> },
          canEdit(base) && { path: "settings", label: common.settings, content: <SettingsTab base={base} /> },
        ]}
      />
    </>
  );
}

export function BasePage() {
  const { code = "" } = useParams();
  return (
    <QueryView query={useApi("/ai/knowledge/kb/{kbCode}", { kbCode: code })}>
      {(base) => (
        <Routes>
          <Route path="file/:fileId/*" element={<FilePage base={base} />} />
          {canManageConnectors(base) && (
            <Route path="connectors/:connectorId/*" element={<ConnectorPage base={base} />} />
          )}
          <Route path="*" element={<BaseTabs base={base} />} />
        </Routes>
      )}
    </QueryView>
  );
}
