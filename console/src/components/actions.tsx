import { Ellipsis, type LucideIcon } from "lucide-react";
import { Button as AriaButton, Menu, MenuItem, MenuTrigger, Popover } from "react-aria-components";
import { refreshQueries } from "@/api/queries";
import { Button, type Variant } from "./Button";
import { confirmAction } from "./dialogs";
import { showErrorToast } from "./toasts";

export interface Action {
  label: string;
  icon?: LucideIcon;
  run: () => unknown;
  /** Marks the action as destructive. It then runs only after the user has confirmed this question. */
  confirm?: { title: string; message: string };
}

/** An action that the caller may not take is left out, as in `hasRight("ERASURE") && { … }`. */
export type OptionalAction = Action | false | null | undefined;

export const filterActions = (actions: OptionalAction[]) => actions.filter((action): action is Action => !!action);

function startAction({ label, run, confirm }: Action): unknown {
  return confirm ? confirmAction({ ...confirm, confirmLabel: label, run }) : run();
}

/** Runs `run`, shows its error as a toast, and reloads the screen's data. */
export async function runAction(run: () => unknown): Promise<void> {
  try {
    await run();
  } catch (error) {
    showErrorToast(error);
  }
  await refreshQueries();
}

export function ActionButtons({ actions, variant }: { actions: OptionalAction[]; variant?: Variant }) {
  return filterActions(actions).map((action) => (
    <Button
      key={action.label}
      variant={variant}
      icon={action.icon}
      className={action.confirm && "destructive"}
      onClick={() => startAction(action)}
    >
      {action.label}
    </Button>
  ));
}

export function ActionMenu({ label, actions }: { label: string; actions: OptionalAction[] }) {
  const allowedActions = filterActions(actions);
  if (allowedActions.length === 0) return null;
  return (
    <MenuTrigger>
      <AriaButton className="button quiet icon-only" aria-label={label}>
        <Ellipsis aria-hidden />
      </AriaButton>
      <Popover className="popover" placement="bottom end">
        <Menu className="options">
          {allowedActions.map((action) => (
            <MenuItem
              key={action.label}
              className={action.confirm ? "option destructive" : "option"}
              textValue={action.label}
              onAction={() => runAction(() => startAction(action))}
            >
              {action.icon && <action.icon aria-hidden />}
              {action.label}
            </MenuItem>
          ))}
        </Menu>
      </Popover>
    </MenuTrigger>
  );
}
