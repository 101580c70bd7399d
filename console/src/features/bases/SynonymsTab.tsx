import { api } from "@/api/client";
import { LocalizedError } from "@/api/problem";
import { useApi } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { Form, QueryView, Section, showToast, splitLines, TextAreaField, useForm } from "@/components";
import { common } from "@/i18n/common";
import type { Base } from "./base";
import { messages } from "./messages";

function parseGroups(text: string): string[][] {
  const groups = splitLines(text).map((line) => splitLines(line.replace(/[,，、]/g, "\n")));
  const shortGroup = groups.find((terms) => terms.length < 2);
  if (shortGroup) throw new LocalizedError(messages.synonymTooShort({ term: shortGroup.join() }), "synonyms");
  return groups;
}

function SynonymsForm({ base, context }: { base: Base; context: Schemas["SettingsContext"] }) {
  const form = useForm({
    draftKey: `base:${base.id}:synonyms`,
    revision: context.revision,
    initialValues: { synonyms: context.settings.synonyms.map((terms) => terms.join(", ")).join("\n") },
    async submit({ synonyms }, { revision }) {
      await api.put("/ai/knowledge/kb/{kbCode}/settings-if-unchanged", {
        kbCode: base.code,
        baseRevision: revision,
        changes: { synonyms: parseGroups(synonyms) },
      });
      showToast(common.saved);
    },
  });
  return (
    <Form form={form}>
      <TextAreaField {...form.bind("synonyms")} label={messages.synonymGroups} hint={messages.synonymHint} rows={12} />
    </Form>
  );
}

export function SynonymsTab({ base }: { base: Base }) {
  const query = useApi("/ai/knowledge/kb/{kbCode}/settings-context", { kbCode: base.code });
  return (
    <Section title={messages.synonyms} description={messages.synonymsDescription}>
      <QueryView query={query}>{(context) => <SynonymsForm base={base} context={context} />}</QueryView>
    </Section>
  );
}
