import { ChevronDown } from "lucide-react";
import { useState } from "react";
import { Button, ComboBox, Input, ListBox, ListBoxItem, Popover } from "react-aria-components";
import { useLoader } from "@/api/queries";
import { describeError } from "@/errors/describeError";
import { common } from "@/i18n/common";
import { Field, type FieldProps } from "./Field";
import type { Option } from "./fields";
import { useDebouncedValue } from "./filters";
import { messages } from "./messages";

interface ComboBoxFieldProps extends FieldProps<Option | null> {
  /** Identifies the list that `loadOptions` searches. */
  queryKey: unknown[];
  loadOptions: (query: string) => Promise<Option[]>;
}

/** Selects one entry of a long list by searching the server. The value includes its label, so a draft can show it. */
export function ComboBoxField({ queryKey, loadOptions, onChange, ...props }: ComboBoxFieldProps) {
  const { label, value, required, disabled } = props;
  const [typedText, setTypedText] = useState<string | null>(null);
  const query = useDebouncedValue(typedText?.trim() ?? "");
  const options = useLoader(["options", queryKey, query], () => loadOptions(query), { keepsPreviousData: true });
  const emptyText = options.error
    ? describeError(options.error)
    : options.isFetching
      ? common.loading
      : messages.noMatches;
  return (
    <Field {...props}>
      {({ id, onInvalid, ...control }) => (
        <ComboBox
          className="combo-box"
          aria-label={label}
          allowsEmptyCollection
          isRequired={required}
          isDisabled={disabled}
          items={options.data ?? []}
          inputValue={typedText ?? value?.label ?? ""}
          onInputChange={(text) => {
            setTypedText(text);
            if (!text) onChange(null);
          }}
          value={value?.value ?? null}
          onChange={(key) => {
            if (key !== (value?.value ?? null)) onChange(options.data?.find((option) => option.value === key) ?? null);
            setTypedText(null);
          }}
        >
          <Input id={id} onInvalid={onInvalid} {...control} />
          <Button className="button quiet icon-only" aria-label={messages.showOptions}>
            <ChevronDown aria-hidden />
          </Button>
          <Popover className="popover combo-box-popover">
            <ListBox<Option> className="options" renderEmptyState={() => <p className="option muted">{emptyText}</p>}>
              {(option) => (
                <ListBoxItem id={option.value} className="option">
                  {option.label}
                </ListBoxItem>
              )}
            </ListBox>
          </Popover>
        </ComboBox>
      )}
    </Field>
  );
}
