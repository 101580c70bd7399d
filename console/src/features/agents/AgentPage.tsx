import { MessageSquare } from "lucide-react";
import { useParams } from "react-router";
import { useApi } from "@/api/queries";
import {
  buildRoute,
  CopyField,
  LinkButton,
  NotFoundPage,
  PageHeader,
  QueryView,
  RouteTabs,
  Section,
} from "@/components";
import { AgentForm } from "./AgentForm";
import { useChoices } from "./choices";
import { messages } from "./messages";
import { VersionsSection } from "./VersionsSection";

const getParents = () => [{ label: messages.agents, to: "/agents" }];

export function NewAgentPage() {
  const choicesQuery = useChoices();
  return (
    <>
      <PageHeader title={messages.newAgent} parents={getParents()} />
      <QueryView query={choicesQuery}>{(choices) => <AgentForm choices={choices} />}</QueryView>
    </>
  );
}

function IntegrationSection({ code }: { code: string }) {
  const snippet = `<script src="${location.origin}/widget.js" data-agent="${code}" data-token-url="/chat-token"></script>`;
  return (
    <Section title={messages.integration} description={messages.integrationHint}>
      <CopyField label={messages.widgetSnippet} value={snippet} />
      <CopyField label={messages.openAiModel} value={`agent:${code}`} />
    </Section>
  );
}

export function AgentPage() {
  const { agentCode = "" } = useParams();
  const agentQuery = useApi("/ai/agents/{agentCode}", { agentCode });
  const choicesQuery = useChoices();
  return (
    <QueryView query={agentQuery}>
      {(agent) => {
        const { name, definition, mayCall } = agent;
        if (!definition) return <NotFoundPage />;
        const askButton = (
          <LinkButton to={buildRoute`/ask/agent/${agentCode}`} icon={MessageSquare}>
            {messages.ask}
          </LinkButton>
        );
        return (
          <>
            <PageHeader title={name} description={agentCode} parents={getParents()} actions={mayCall && askButton} />
            <QueryView query={choicesQuery}>
              {(choices) => (
                <RouteTabs
                  basePath={buildRoute`/agents/edit/${agentCode}`}
                  tabs={[
                    {
                      path: "definition",
                      label: messages.definition,
                      content: <AgentForm agent={agent} choices={choices} />,
                    },
                    {
                      path: "versions",
                      label: messages.versions,
                      content: <VersionsSection agent={agent} current={definition} choices={choices} />,
                    },
                    {
                      path: "integration",
                      label: messages.integration,
                      content: <IntegrationSection code={agentCode} />,
                    },
                  ]}
                />
              )}
            </QueryView>
          </>
        );
      }}
    </QueryView>
  );
}
