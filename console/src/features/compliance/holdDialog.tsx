import { api } from "@/api/client";
import { hasErrorCode, LocalizedError } from "@/api/problem";
import type { Schemas } from "@/api/types";
import {
  ComboBoxField,
  confirmAction,
  type FormState,
  NumberField,
  type Option,
  openFormDialog,
  SelectField,
  TextField,
} from "@/components";
import { hasRole, TENANT_SCOPE } from "@/session/permissions";
import { NO_PERSON, PersonField, toPerson } from "../directory/fields";
import { toOptions } from "../shared/controls";
import { SECONDS_PER_DAY } from "../shared/dates";
import { shared } from "../shared/messages";
import { holdMessages as messages, targetKindNames } from "./messages";
import { DestructionPreview, describePeriods } from "./retention";

const NEW_HOLD = {
  kind: "PERSON" as Schemas["TargetKind"],
  person: NO_PERSON,
  base: null as Option | null,
  kbCode: "",
  conversationId: "",
  reason: "",
  minDays: null as number | null,
  maxDays: null as number | null,
};
const MAX_DAYS = 36_600;

type HoldValues = typeof NEW_HOLD;

async function loadBaseOptions(query: string) {
  const { items } = await api.get("/ai/knowledge/kb", { query });
  return items.map(({ code, name }) => ({ value: code, label: name === code ? code : `${name} (${code})` }));
}

function TargetField({ form }: { form: FormState<HoldValues> }) {
  if (form.values.kind === "PERSON") return <PersonField {...form.bind("person")} />;
  if (form.values.kind === "CONVERSATION") {
    return <TextField {...form.bind("conversationId")} label={messages.conversationId} required />;
  }
  // A hold can cover a knowledge base that the caller cannot list.
  return hasRole("VIEWER", TENANT_SCOPE) ? (
    <ComboBoxField
      {...form.bind("base")}
      label={targetKindNames.BASE}
      queryKey={["bases"]}
      loadOptions={loadBaseOptions}
      required
    />
  ) : (
    <TextField {...form.bind("kbCode")} label={messages.baseCode} required />
  );
}

function toTarget({ kind, person, base, kbCode, conversationId, reason }: HoldValues) {
  if (kind === "PERSON") return { reason, person: toPerson(person) };
  return kind === "BASE"
    ? { reason, kbCode: base?.value ?? kbCode.trim() }
    : { reason, conversationId: conversationId.trim() };
}

/** Calls `send`. If the person was already erased, it offers to cover the remaining data. */
async function sendOrAcceptErased(send: (acceptErased: boolean) => Promise<unknown>) {
  try {
    await send(false);
  } catch (error) {
    if (!hasErrorCode(error, "HOLD_TOO_LATE") || !error.document.erasureId) throw error;
    const isConfirmed = await confirmAction({
      title: messages.holdRemaining,
      message: messages.alreadyErased,
      confirmLabel: messages.holdRemaining,
      isDestructive: false,
      run: () => send(true),
    });
    if (!isConfirmed) throw new LocalizedError(shared.nothingChanged);
  }
}

async function reviewAndSavePolicy(values: HoldValues) {
  const { minDays, maxDays } = values;
  if (!minDays && !maxDays) throw new LocalizedError(messages.periodRequired, "maxDays");
  if (minDays && maxDays && maxDays < minDays) throw new LocalizedError(messages.maximumTooLow, "maxDays");
  const policy = {
    ...toTarget(values),
    minSeconds: (minDays ?? 0) * SECONDS_PER_DAY,
    maxSeconds: maxDays && maxDays * SECONDS_PER_DAY,
  };
  const { wouldDestroy, confirmation } = await api.post("/api/retention-policies/preview", policy);
  const isConfirmed = await confirmAction({
    title: messages.reviewTitle,
    message: (
      <>
        <p>{describePeriods(policy.minSeconds, policy.maxSeconds)}</p>
        <DestructionPreview entries={wouldDestroy} />
      </>
    ),
    confirmLabel: wouldDestroy.length > 0 ? messages.destroy : messages.savePolicy,
    isDestructive: wouldDestroy.length > 0,
    run: () =>
      sendOrAcceptErased((acceptErased) =>
        api.post("/api/retention-policies", { ...policy, confirmation, acceptErased }),
      ),
  });
  if (!isConfirmed) throw new LocalizedError(shared.nothingChanged);
}

const placeHold = (values: HoldValues) =>
  sendOrAcceptErased((acceptErased) => api.post("/api/holds", { ...toTarget(values), acceptErased }));

export function openHoldDialog(isPolicy: boolean) {
  return openFormDialog({
    title: isPolicy ? messages.addPolicy : messages.placeHold,
    submitLabel: isPolicy ? messages.review : messages.placeHold,
    draftKey: isPolicy ? "new-policy" : "new-hold",
    initialValues: NEW_HOLD,
    submit: isPolicy ? reviewAndSavePolicy : placeHold,
    renderFields: (form) => (
      <>
        <SelectField {...form.bind("kind")} label={messages.target} options={toOptions(targetKindNames)} />
        <TargetField form={form} />
        {isPolicy && (
          <div className="columns">
            <NumberField {...form.bind("minDays")} label={messages.minDays} min={0} max={MAX_DAYS} />
            <NumberField {...form.bind("maxDays")} label={messages.maxDays} min={1} max={MAX_DAYS} />
          </div>
        )}
        <TextField {...form.bind("reason")} label={messages.reason} maxLength={2000} />
      </>
    ),
  });
}
