import { MessageSquare, Plus } from "lucide-react";
import { Link } from "react-router";
import { useAllItems, useApi } from "@/api/queries";
import {
  Badge,
  Button,
  buildRoute,
  FilterSelect,
  LinkButton,
  PageHeader,
  QueryView,
  Section,
  useSearchParam,
} from "@/components";
import { openNewBaseDialog } from "../bases/BaseListPage";
import { type Base, canEdit, getBaseRoute } from "../bases/base";
import { messages as baseMessages } from "../bases/messages";
import { DropArea } from "../files/uploads/DropArea";
import { ChatModelStep } from "./ChatModelStep";
import { messages } from "./messages";

function Steps({ bases }: { bases: Base[] }) {
  const [code, setCode] = useSearchParam("base");
  const base = bases.find((candidate) => candidate.code === code) ?? bases.at(-1);
  const { data: counts } = useApi(
    "/ai/knowledge/kb/{kbCode}/file-counts",
    { kbCode: base?.code ?? "" },
    { enabled: base !== undefined, pollWhile: ({ pending }) => pending > 0 },
  );
  const hasReadyFile = (counts?.ready ?? 0) > 0;
  const doneBadge = <Badge tone="success">{messages.done}</Badge>;
  async function createBase() {
    const newBase = await openNewBaseDialog();
    if (newBase) setCode(newBase.code);
  }
  return (
    <>
      <Section title={messages.createBase} description={messages.createBaseHint} actions={base && doneBadge}>
        <div className="row">
          {base && (
            <FilterSelect
              label={messages.base}
              value={base.code}
              onChange={setCode}
              options={bases.map((item) => ({ value: item.code, label: item.name }))}
            />
          )}
          <Button variant={base ? "secondary" : "primary"} icon={Plus} onClick={createBase}>
            {baseMessages.newBase}
          </Button>
        </div>
      </Section>
      <Section
        title={messages.addDocuments}
        description={messages.addDocumentsHint}
        actions={hasReadyFile && doneBadge}
      >
        {base && <DropArea base={base} folder="" />}
        {base && counts && counts.files > 0 && <Link to={getBaseRoute(base.code)}>{messages.fileCounts(counts)}</Link>}
      </Section>
      <Section title={messages.askQuestion} description={!hasReadyFile && messages.askQuestionHint}>
        {base && hasReadyFile && (
          <div className="row">
            <LinkButton variant="primary" icon={MessageSquare} to={buildRoute`/ask/base/${base.code}`}>
              {baseMessages.askBase}
            </LinkButton>
          </div>
        )}
      </Section>
      <Section
        title={messages.addModel}
        description={messages.addModelHint}
        actions={base?.chatInstanceId && doneBadge}
      >
        {base && <ChatModelStep key={base.id} base={base} />}
      </Section>
    </>
  );
}

export function StartPage() {
  return (
    <>
      <PageHeader title={messages.title} description={messages.description} />
      <QueryView query={useAllItems("/ai/knowledge/kb", {})}>
        {(bases) => <Steps bases={bases.filter(canEdit)} />}
      </QueryView>
    </>
  );
}
