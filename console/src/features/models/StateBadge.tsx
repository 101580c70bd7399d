import { Badge, Disclosure, type Tone } from "@/components";
import { common } from "@/i18n/common";
import { stateNames } from "./messages";

type State = keyof typeof stateNames;

export const isModelBusy = ({ state }: { state: string }) => ["DOWNLOADING", "PREPARING", "STARTING"].includes(state);

const TONES: Partial<Record<State, Tone>> = {
  DEPRECATED: "warning",
  DOWNLOADING: "info",
  FAILED: "danger",
  PASSED: "success",
  PREPARING: "info",
  PUBLISHED: "success",
  READY: "success",
  RUNNING: "info",
  STARTING: "info",
};

/** `detail` is the server's or the provider's own account of a failure. */
export function StateBadge({ state, detail }: { state: State; detail?: string | null }) {
  return (
    <div>
      <Badge tone={TONES[state]}>{stateNames[state]}</Badge>
      {state === "FAILED" && detail && (
        <Disclosure title={common.details}>
          <p className="small" lang="en">
            {detail}
          </p>
        </Disclosure>
      )}
    </div>
  );
}
