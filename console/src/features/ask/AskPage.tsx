import { MessageSquare, SquarePen } from "lucide-react";
import { Navigate, NavLink, useParams } from "react-router";
import { useLoader } from "@/api/queries";
import {
  EmptyState,
  FilterSelect,
  LinkButton,
  NotFoundPage,
  navigateTo,
  PagedContent,
  PageHeader,
  QueryView,
  usePagedList,
} from "@/components";
import { hasRole } from "@/session/permissions";
import { ConversationPane } from "./ConversationPane";
import { messages } from "./messages";
import { fetchTargets, getTargetRoute, type Target } from "./targets";
import "./ask.css";

function ConversationList({ target }: { target: Target }) {
  const list = usePagedList(
    "/ai/conversations",
    target.kind === "agent" ? { agentCode: target.code } : { base: target.code },
  );
  return (
    <div className="conversation-list stack compact">
      <LinkButton icon={SquarePen} to={getTargetRoute(target)}>
        {messages.newConversation}
      </LinkButton>
      <PagedContent list={list} empty={<p className="muted small">{messages.noConversations}</p>}>
        {(conversations) => (
          <nav aria-label={messages.conversations}>
            {conversations.map(({ id, title }) => (
              <NavLink key={id} className="truncate" to={`${getTargetRoute(target)}/${id}`} state={history.state?.usr}>
                {title || messages.untitled}
              </NavLink>
            ))}
          </nav>
        )}
      </PagedContent>
    </div>
  );
}

function TargetPage({ targets }: { targets: Target[] }) {
  const { kind, code, conversationId } = useParams();
  const target = targets.find((candidate) => candidate.kind === kind && candidate.code === code);
  if (!kind && targets[0]) return <Navigate to={getTargetRoute(targets[0])} replace />;
  if (kind && !target) return <NotFoundPage />;
  if (!target) {
    return (
      <>
        <PageHeader title={messages.title} />
        <EmptyState icon={MessageSquare} message={messages.noTargets}>
          {hasRole("EDITOR") && <LinkButton to="/start">{messages.getStarted}</LinkButton>}
        </EmptyState>
      </>
    );
  }
  const options = targets.map((item) => ({
    value: getTargetRoute(item),
    label: item.kind === "agent" ? messages.agentOption(item) : messages.baseOption(item),
  }));
  return (
    <>
      <PageHeader
        title={messages.title}
        actions={
          <FilterSelect
            label={messages.target}
            options={options}
            value={getTargetRoute(target)}
            onChange={navigateTo}
          />
        }
      />
      <div key={getTargetRoute(target)} className="ask-page">
        <ConversationList target={target} />
        <ConversationPane target={target} conversationId={conversationId} />
      </div>
    </>
  );
}

export function AskPage() {
  return (
    <QueryView query={useLoader(["askTargets"], fetchTargets)}>
      {(targets) => <TargetPage targets={targets} />}
    </QueryView>
  );
}
