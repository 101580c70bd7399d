import { FlaskConical } from "lucide-react";
import { useApi } from "@/api/queries";
import { chatMessages } from "@/chat/messages";
import { Reply } from "@/chat/Reply";
import {
  Badge,
  Button,
  Detail,
  EmptyState,
  ErrorNote,
  Form,
  Notice,
  openDialog,
  QueryView,
  Section,
  SelectField,
  Table,
  TextAreaField,
  useForm,
} from "@/components";
import { common } from "@/i18n/common";
import { formatDateTime, formatPercent } from "@/i18n/format";
import { useStore } from "@/state/store";
import { messages as askMessages } from "../ask/messages";
import { openTrace } from "../ask/TraceDialog";
import { type Base, useModelOptions } from "../bases/base";
import { pickFiles } from "../files/uploads/fileSources";
import { openSource } from "../search/SourceSheet";
import { messages, verdictMessages } from "./messages";
import { deleteRun, executeRun, getEvaluationStore, type Result, type Run } from "./runs";
import { parseQuestions, type Verdict } from "./scoring";

const VERDICT_TONES = { correct: "success", refused: "success", missed: "warning", wrong: "danger" } as const;

const isAnswerable = ({ expected }: Result) => expected.length > 0;

function formatShare(results: Result[], verdict: Verdict): string {
  return results.length === 0
    ? "–"
    : formatPercent(results.filter((result) => result.verdict === verdict).length / results.length);
}

function StoredAnswer({ id }: { id: string }) {
  const query = useApi("/ai/answers/{id}", { id });
  return (
    <QueryView query={query}>
      {(answer) => <Reply turn={answer} onChange={() => query.refetch()} onOpenPassage={openSource} />}
    </QueryView>
  );
}

function RunResults({ run }: { run: Run }) {
  return (
    <Table
      label={messages.result}
      items={run.results}
      columns={[
        { header: common.question, render: ({ question }) => question },
        {
          header: messages.expected,
          render: ({ expected }) => expected.join("; ") || <span className="muted">{messages.noAnswerExpected}</span>,
        },
        {
          header: messages.result,
          layout: "narrow",
          render: ({ verdict }) => <Badge tone={VERDICT_TONES[verdict]}>{verdictMessages[verdict]}</Badge>,
        },
      ]}
      getActions={({ question, answerId }) => [
        {
          label: messages.answer,
          run: () => void openDialog({ title: question, size: "wide", render: () => <StoredAnswer id={answerId} /> }),
        },
        { label: messages.trace, run: () => openTrace(answerId) },
      ]}
    />
  );
}

function RunForm({ base }: { base: Base }) {
  const models = useModelOptions("CHAT");
  const form = useForm({
    draftKey: `base:${base.id}:evaluation`,
    isQuery: true,
    initialValues: { csv: "question,answers\n", modelId: "" },
    async submit({ csv, modelId }) {
      const questions = parseQuestions(csv);
      if (questions.length > 0 && !getEvaluationStore(base).get().abortController)
        executeRun(
          base,
          questions,
          models.find(({ value }) => value === modelId),
        );
    },
  });
  const loadFile = () =>
    pickFiles(
      { accept: ".csv,.tsv,.txt" },
      async ([picked]) => picked && form.setValues({ csv: await picked.file.text() }),
    );
  return (
    <Form form={form} submitLabel={messages.run} extraButtons={<Button onClick={loadFile}>{messages.loadFile}</Button>}>
      <TextAreaField
        {...form.bind("csv")}
        label={messages.questions}
        hint={messages.questionsHint}
        className="monospace"
        rows={6}
        required
      />
      {models.length > 0 && (
        <SelectField
          {...form.bind("modelId")}
          label={askMessages.answerWith}
          emptyLabel={askMessages.quoteSources}
          options={models}
        />
      )}
    </Form>
  );
}

export function EvaluationTab({ base }: { base: Base }) {
  const { runs, abortController, error } = useStore(getEvaluationStore(base));
  const describeProgress = (run: Run) => messages.progress({ done: run.results.length, total: run.questionCount });
  return (
    <>
      <Section title={messages.newRun} description={messages.description}>
        <RunForm base={base} />
      </Section>
      <Section title={messages.runs} description={messages.runsHint}>
        {abortController && runs[0] && (
          <Notice action={<Button onClick={() => abortController.abort()}>{chatMessages.stop}</Button>}>
            {describeProgress(runs[0])}
          </Notice>
        )}
        {error != null && <ErrorNote error={error} />}
        {runs.length === 0 ? (
          <EmptyState icon={FlaskConical} message={messages.noRuns} />
        ) : (
          <Table
            label={messages.runs}
            items={runs}
            columns={[
              {
                header: messages.started,
                render: ({ id, modelName }) => (
                  <Detail note={modelName ?? askMessages.quoteSources}>{formatDateTime(id)}</Detail>
                ),
              },
              { header: messages.questionCount, render: describeProgress },
              {
                header: messages.correct,
                layout: "number",
                render: ({ results }) => formatShare(results.filter(isAnswerable), "correct"),
              },
              { header: messages.wrong, layout: "number", render: ({ results }) => formatShare(results, "wrong") },
              {
                header: messages.refused,
                layout: "number",
                render: ({ results }) =>
                  formatShare(
                    results.filter((result) => !isAnswerable(result)),
                    "refused",
                  ),
              },
            ]}
            getActions={(run) => [
              {
                label: common.details,
                run: () =>
                  void openDialog({
                    title: formatDateTime(run.id),
                    size: "wide",
                    render: () => <RunResults run={run} />,
                  }),
              },
              {
                label: common.delete,
                confirm: { title: common.delete, message: messages.deleteRun({ time: formatDateTime(run.id) }) },
                run: () => deleteRun(base, run.id),
              },
            ]}
          />
        )}
      </Section>
    </>
  );
}
