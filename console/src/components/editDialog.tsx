import type { ReactNode } from "react";
import { useLoader } from "@/api/queries";
import { openDialog } from "./dialogs";
import { Form } from "./Form";
import { QueryView } from "./QueryView";
import { type FormOptions, type FormState, useForm } from "./useForm";

interface EditDialogOptions<Resource, Values> {
  title: string;
  size?: "normal" | "wide";
  draftKey: string;
  load: () => Promise<Resource>;
  getFormOptions: (resource: Resource) => Pick<FormOptions<Values, unknown>, "initialValues" | "revision" | "submit">;
  renderFields: (form: FormState<Values>, resource: Resource) => ReactNode;
}

interface EditProps<Resource, Values> {
  options: EditDialogOptions<Resource, Values>;
  close: () => void;
}

function EditForm<Resource, Values extends object>({
  options,
  resource,
  close,
}: EditProps<Resource, Values> & { resource: Resource }) {
  const form = useForm({ ...options.getFormOptions(resource), draftKey: options.draftKey, onSuccess: () => close() });
  return (
    <Form form={form} onCancel={() => close()}>
      {options.renderFields(form, resource)}
    </Form>
  );
}

function ResourceLoader<Resource, Values extends object>(props: EditProps<Resource, Values>) {
  const query = useLoader(["edit", props.options.draftKey], props.options.load);
  return <QueryView query={query}>{(resource) => <EditForm {...props} resource={resource} />}</QueryView>;
}

/** Edits a resource that the dialog loads itself, so that a save after a conflict has the current revision. */
export function openEditDialog<Resource, Values extends object>(options: EditDialogOptions<Resource, Values>) {
  return openDialog({
    title: options.title,
    size: options.size,
    render: (close) => <ResourceLoader options={options} close={close} />,
  });
}
