import { CircleAlert, CircleCheck, X } from "lucide-react";
import type { ReactNode } from "react";
import { createPortal } from "react-dom";
import { ErrorText } from "@/errors/ErrorNote";
import { common } from "@/i18n/common";
import { createStore, useStore } from "@/state/store";

interface Toast {
  id: number;
  content: ReactNode;
  isError: boolean;
}

const SUCCESS_TIMEOUT_MS = 4000;
const ERROR_TIMEOUT_MS = 20_000;
const toastStore = createStore<Toast[]>([]);
let nextId = 0;

const removeToast = (id: number) => toastStore.set(toastStore.get().filter((toast) => toast.id !== id));

function addToast(content: ReactNode, isError: boolean) {
  const id = nextId++;
  toastStore.set([...toastStore.get().slice(-2), { id, content, isError }]);
  setTimeout(() => removeToast(id), isError ? ERROR_TIMEOUT_MS : SUCCESS_TIMEOUT_MS);
}

export const showToast = (message: string) => addToast(<p>{message}</p>, false);
export const showErrorToast = (error: unknown) => addToast(<ErrorText error={error} />, true);

export function ToastHost() {
  // The data attribute keeps the toasts accessible while React Aria makes the page behind a dialog inert.
  return createPortal(
    <div className="toasts" aria-live="polite" data-react-aria-top-layer="true">
      {useStore(toastStore).map(({ id, content, isError }) => (
        <div key={id} className={isError ? "toast danger" : "toast"} role={isError ? "alert" : "status"}>
          {isError ? <CircleAlert aria-hidden /> : <CircleCheck aria-hidden />}
          {content}
          {isError && (
            <button
              type="button"
              className="button quiet icon-only"
              aria-label={common.close}
              onClick={() => removeToast(id)}
            >
              <X aria-hidden />
            </button>
          )}
        </div>
      ))}
    </div>,
    document.body,
  );
}
