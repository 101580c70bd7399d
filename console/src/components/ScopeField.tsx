import { common } from "@/i18n/common";
import type { Role } from "@/session/permissions";
import { useScopes } from "@/session/scopes";
import { SelectField } from "./fields";
import type { Binding } from "./useForm";

/** Selects a scope on which the caller has `minimumRole`. See `getDefaultScope` and `decodeScope`. */
export function ScopeField({ minimumRole, ...binding }: Binding<string> & { minimumRole: Role }) {
  const options = useScopes().listOptions(minimumRole);
  const isLoading = options.length === 0;
  return (
    <SelectField
      {...binding}
      label={common.scope}
      options={isLoading ? [{ value: binding.value, label: common.loading }] : options}
      required
    />
  );
}
