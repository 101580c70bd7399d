import { useApi } from "@/api/queries";
import { QueryView, Section, Statistics } from "@/components";
import { formatBytes } from "@/i18n/format";
import { storageMessages } from "./messages";

export function StorageSection() {
  return (
    <Section title={storageMessages.title} description={storageMessages.description}>
      <QueryView query={useApi("/api/storage-quota", {})}>
        {({ usedBytes, maxBytes }) => (
          <Statistics
            entries={[
              [storageMessages.used, formatBytes(usedBytes)],
              [storageMessages.quota, maxBytes === null ? storageMessages.noLimit : formatBytes(maxBytes)],
              maxBytes !== null && [storageMessages.available, formatBytes(Math.max(maxBytes - usedBytes, 0))],
            ]}
          />
        )}
      </QueryView>
    </Section>
  );
}
