import { api } from "@/api/client";
import { LocalizedError } from "@/api/problem";
import { confirmAction, type OptionalAction, showErrorToast, showToast } from "@/components";
import { common } from "@/i18n/common";
import { formatList } from "@/i18n/format";
import type { Base } from "../bases/base";
import { bulkEffectMessages, bulkTitleMessages, messages } from "./messages";

type BulkActionName = keyof typeof bulkTitleMessages;
type BulkTarget = { fileIds: string[] } | { folder: string };

const DESTRUCTIVE_ACTIONS: BulkActionName[] = ["DELETE", "DISABLE", "PURGE"];

/** Asks the server which files the action would change, names them in a dialog, and applies it once confirmed. */
export async function confirmBulkAction(base: Base, action: BulkActionName, target: BulkTarget, onDone?: () => void) {
  const request = { kbCode: base.code, action, ...target };
  const { count, names } = await api.post("/ai/knowledge/kb/{kbCode}/file-action-previews", request);
  if (count === 0) return showToast(messages.nothingToChange);
  const title = bulkTitleMessages[action]({ count });
  await confirmAction({
    title,
    confirmLabel: title,
    isDestructive: DESTRUCTIVE_ACTIONS.includes(action),
    message: (
      <>
        {"folder" in target && (
          <b>{target.folder ? messages.inFolder(target) : messages.inWholeBase({ name: base.name })}</b>
        )}
        <ul className="name-list">
          {names.map((name, index) => (
            <li key={index}>{name}</li>
          ))}
          {count > names.length && <li>{messages.andMore({ count: count - names.length })}</li>}
        </ul>
        <p className="muted">{bulkEffectMessages[action]}</p>
      </>
    ),
    async run() {
      const { changed, skipped } = await api.post("/ai/knowledge/kb/{kbCode}/file-actions", request);
      showToast(messages.changedCount({ count: changed }));
      if (skipped) showErrorToast(new LocalizedError(messages.notRestored({ names: formatList(skipped) })));
      onDone?.();
    },
  });
}

export function listBulkActions(
  base: Base,
  target: BulkTarget,
  isDeleted: boolean,
  onDone?: () => void,
): OptionalAction[] {
  const labels: Partial<Record<BulkActionName, string>> = isDeleted
    ? { RESTORE: common.restore, PURGE: messages.purge }
    : { REPARSE: messages.reparse, ENABLE: common.enable, DISABLE: common.disable, DELETE: common.delete };
  return Object.entries(labels).map(([action, label]) => ({
    label,
    run: () => confirmBulkAction(base, action as BulkActionName, target, onDone),
  }));
}
