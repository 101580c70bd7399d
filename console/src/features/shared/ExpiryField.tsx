import { TextField } from "@/components";
import type { Binding } from "@/components/useForm";
import { toDateValue } from "./dates";
import { shared } from "./messages";

/** A day from today on. Convert its value with `getEndOfDay`. */
export function ExpiryField({ hint, ...binding }: Binding<string> & { hint: string }) {
  return (
    <TextField
      {...binding}
      label={shared.expires}
      hint={hint}
      type="date"
      min={toDateValue(Date.now())}
      max="8999-12-30"
    />
  );
}
