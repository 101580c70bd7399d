import type { Schemas } from "@/api/types";
import { type FormState, NumberField, SelectField } from "@/components";
import { laneMessages, messages } from "./messages";

type RetrievalSettings = Pick<Schemas["BaseSettings"], "mode" | "fusion" | "topK" | "minRelevance">;

export function RetrievalFields({ form }: { form: Pick<FormState<RetrievalSettings>, "bind"> }) {
  const modes = (["hybrid", "keyword", "vector"] as const).map((value) => ({ value, label: laneMessages[value] }));
  return (
    <>
      <SelectField {...form.bind("mode")} label={messages.mode} options={modes} />
      <SelectField
        {...form.bind("fusion")}
        label={messages.fusion}
        options={[
          { value: "score", label: messages.byScores },
          { value: "rrf", label: messages.byRanks },
        ]}
      />
      <NumberField {...form.bind("topK")} label={messages.topK} min={1} max={100} required />
      <NumberField {...form.bind("minRelevance")} label={messages.minRelevance} min={0} max={1} step="any" required />
    </>
  );
}
