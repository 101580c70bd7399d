import { X } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { Dialog, Heading, Modal, ModalOverlay } from "react-aria-components";
import { useLocation } from "react-router";
import { common } from "@/i18n/common";
import { createStore, useStore } from "@/state/store";
import { IconButton } from "./Button";
import { Form } from "./Form";
import { type FormOptions, type FormState, useForm } from "./useForm";

interface DialogOptions<Result> {
  title: string;
  /** A "sheet" slides in from the side, and closes on a click outside it. */
  size?: "normal" | "wide" | "sheet";
  role?: "dialog" | "alertdialog";
  /** Returns the content. To use hooks, return an element of a component that calls them. */
  render: (close: (result?: Result) => void) => ReactNode;
}

interface OpenDialog extends Omit<DialogOptions<unknown>, "render"> {
  id: number;
  route: string;
  close: () => void;
  content: ReactNode;
}

const dialogStore = createStore<OpenDialog[]>([]);
let nextId = 0;

const getCurrentRoute = () => location.hash.split("?")[0] ?? "";

/** Opens a modal dialog. Resolves when it closes, to the argument of `close`. */
export function openDialog<Result = void>({ render, ...options }: DialogOptions<Result>): Promise<Result | undefined> {
  return new Promise((resolve) => {
    const id = nextId++;
    const close = (result?: Result) => {
      dialogStore.set(dialogStore.get().filter((dialog) => dialog.id !== id));
      resolve(result);
    };
    dialogStore.set([
      ...dialogStore.get(),
      { ...options, id, route: getCurrentRoute(), close, content: render(close) },
    ]);
  });
}

export function DialogHost() {
  const { pathname } = useLocation();
  useEffect(() => {
    for (const dialog of dialogStore.get()) if (dialog.route !== getCurrentRoute()) dialog.close();
  }, [pathname]);
  return useStore(dialogStore).map(({ id, title, size = "normal", role, close, content }) => (
    <ModalOverlay key={id} className="overlay" isOpen isDismissable={size === "sheet"} onOpenChange={() => close()}>
      <Modal className={`modal ${size}`}>
        <Dialog role={role}>
          <div className="dialog-header">
            <Heading slot="title">{title}</Heading>
            <IconButton icon={X} label={common.close} onClick={() => close()} />
          </div>
          <div className="dialog-body stack">{content}</div>
        </Dialog>
      </Modal>
    </ModalOverlay>
  ));
}

interface FormDialogOptions<Values, Result> extends Omit<FormOptions<Values, Result>, "onSuccess"> {
  title: string;
  description?: ReactNode;
  size?: "normal" | "wide";
  submitLabel?: string;
  isDestructive?: boolean;
  /** Returns the fields. It is called on each render of the form, so it may call hooks. */
  renderFields?: (form: FormState<Values>) => ReactNode;
}

function DialogForm<Values extends object, Result>({
  options,
  close,
}: {
  options: FormDialogOptions<Values, Result>;
  close: (outcome?: { result: Result }) => void;
}) {
  const { description, submitLabel, isDestructive, renderFields } = options;
  const form = useForm({ ...options, onSuccess: (result) => close({ result }) });
  return (
    <Form form={form} submitLabel={submitLabel} isDestructive={isDestructive} onCancel={() => close()}>
      {description && <div className="stack compact">{description}</div>}
      {renderFields?.(form)}
    </Form>
  );
}

/**
 * Opens a form in a dialog. Resolves to `{ result }` of `submit`, or to undefined if the dialog was dismissed.
 * Cancel discards the draft. Escape, the close button and navigation keep it for the next time.
 */
export function openFormDialog<Values extends object, Result>(options: FormDialogOptions<Values, Result>) {
  return openDialog<{ result: Result }>({
    title: options.title,
    size: options.size,
    role: options.isDestructive ? "alertdialog" : "dialog",
    render: (close) => <DialogForm options={options} close={close} />,
  });
}

interface ConfirmOptions {
  title: string;
  /** Names what is affected, and what happens to it. */
  message: ReactNode;
  confirmLabel: string;
  isDestructive?: boolean;
  run: () => unknown;
}

/** Runs `run` once the user confirms, and shows its error in the dialog. Resolves to whether it succeeded. */
export async function confirmAction({ title, message, confirmLabel, isDestructive = true, run }: ConfirmOptions) {
  const outcome = await openFormDialog({
    title,
    description: message,
    submitLabel: confirmLabel,
    isDestructive,
    draftKey: null,
    initialValues: {},
    submit: async () => run(),
  });
  return outcome !== undefined;
}
