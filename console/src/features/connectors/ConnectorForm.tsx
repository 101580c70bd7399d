import { useState } from "react";
import { api } from "@/api/client";
import { LocalizedError } from "@/api/problem";
import type { Schemas } from "@/api/types";
import {
  Button,
  Disclosure,
  ErrorNote,
  Form,
  NameField,
  Notice,
  openDialog,
  SelectField,
  TextField,
  useForm,
} from "@/components";
import { common } from "@/i18n/common";
import { formatList } from "@/i18n/format";
import type { Base } from "../bases/base";
import { FolderField } from "../files/FolderTree";
import { SECONDS_PER_DAY } from "../shared/dates";
import { messages, typeMessages } from "./messages";
import { bindText, type ConnectorValues, readFields, SourceFields, toFormValues } from "./SourceFields";
import { PATTERN_FIELDS, SOURCE_TYPES, type SourceType } from "./sourceTypes";

export type Connector = Schemas["ConnectorView"];

const SECONDS_PER_HOUR = 3600;
const INTERVALS = [900, SECONDS_PER_HOUR, 6 * SECONDS_PER_HOUR, SECONDS_PER_DAY, 7 * SECONDS_PER_DAY];

export function describeInterval(seconds: number | null): string {
  if (seconds === null) return messages.manual;
  if (seconds === SECONDS_PER_DAY) return messages.daily;
  if (seconds === SECONDS_PER_HOUR) return messages.hourly;
  if (seconds % SECONDS_PER_DAY === 0) return messages.everyDays({ count: seconds / SECONDS_PER_DAY });
  return seconds % SECONDS_PER_HOUR === 0
    ? messages.everyHours({ count: seconds / SECONDS_PER_HOUR })
    : messages.everyMinutes({ count: seconds / 60 });
}

export function TestResult({ result: { error, names } }: { result: Schemas["ConnectionTestResult"] }) {
  if (error) return <ErrorNote error={error} />;
  return names.length > 0 ? (
    <Notice tone="success">{messages.testPassed({ names: formatList(names) })}</Notice>
  ) : (
    <Notice tone="warning">{messages.testEmpty}</Notice>
  );
}

function getInitialValues(connector?: Connector): ConnectorValues {
  if (!connector) return { type: "website", permissions: "SOURCE", interval: String(SECONDS_PER_HOUR), ttlHours: "24" };
  const { name, type, permissions, intervalSeconds, permissionsTtlSeconds, config } = connector;
  return {
    ...toFormValues(config),
    name,
    type,
    permissions,
    interval: String(intervalSeconds ?? ""),
    ttlHours: String(permissionsTtlSeconds / SECONDS_PER_HOUR),
  };
}

function ConnectorForm({
  base,
  connector,
  onClose,
}: {
  base: Base;
  connector?: Connector;
  onClose: (saved?: Connector) => void;
}) {
  const kbCode = base.code;
  const [testResult, setTestResult] = useState<Schemas["ConnectionTestResult"]>();
  const initialValues = getInitialValues(connector);
  const form = useForm({
    draftKey: `base:${base.id}:connector:${connector?.id}`,
    initialValues,
    submit: saveConnector,
    onSuccess: onClose,
  });
  const type = form.values.type as SourceType;
  const definition = SOURCE_TYPES[type];
  const configFields = [...definition.config, ...PATTERN_FIELDS];
  const readsPermissions = definition.hasPermissions === true && form.values.permissions === "SOURCE";

  function readSource(values: ConnectorValues) {
    const credentials = readFields(definition.credentials, values);
    const hasCredentials = Object.keys(credentials).length > 0;
    const isNewSource = definition.config.some(({ name }) => (values[name] ?? "") !== (initialValues[name] ?? ""));
    if (connector?.hasCredentials && isNewSource && !hasCredentials)
      throw new LocalizedError(messages.credentialsNeeded);
    return { config: readFields(configFields, values), credentials: hasCredentials ? credentials : undefined };
  }

  async function saveConnector(values: ConnectorValues): Promise<Connector> {
    const intervalSeconds = values.interval ? Number(values.interval) : null;
    const permissionsTtlSeconds = Math.round(Number(values.ttlHours) * SECONDS_PER_HOUR);
    if (readsPermissions && permissionsTtlSeconds <= (intervalSeconds ?? 0))
      throw new LocalizedError(messages.permissionsTtlTooShort, "ttlHours");
    const { config, credentials } = readSource(values);
    const request = { kbCode, name: values.name ?? "", credentials, permissionsTtlSeconds };
    if (!connector) {
      return api.post("/ai/knowledge/kb/{kbCode}/connectors", {
        ...request,
        type,
        config,
        intervalSeconds,
        folder: values.folder,
        permissions: readsPermissions ? "SOURCE" : "BASE",
      });
    }
    // Sending `config` cancels a run and drops the cached listings, so it is sent only if it has changed.
    const hasNewConfig = JSON.stringify(config) !== JSON.stringify(readFields(configFields, initialValues));
    return api.patch("/ai/knowledge/kb/{kbCode}/connectors/{id}", {
      ...request,
      id: connector.id,
      config: hasNewConfig ? config : undefined,
      intervalSeconds: intervalSeconds === connector.intervalSeconds ? undefined : intervalSeconds,
    });
  }

  async function testConnection() {
    setTestResult(undefined);
    setTestResult(
      await api.post("/ai/knowledge/kb/{kbCode}/connector-tests", {
        kbCode,
        type,
        connectorId: connector?.id,
        ...readSource(form.values),
      }),
    );
  }

  const intervals = [...new Set([...INTERVALS, connector?.intervalSeconds ?? SECONDS_PER_HOUR])];
  const credentialFields = definition.credentials.map((field) => ({
    ...field,
    required: field.required && !connector?.hasCredentials,
  }));
  return (
    <Form
      form={form}
      onCancel={() => onClose()}
      extraButtons={<Button onClick={testConnection}>{messages.testConnection}</Button>}
    >
      <div className="columns">
        <NameField {...bindText(form, "name")} />
        <SelectField
          {...bindText(form, "type")}
          label={common.type}
          disabled={connector !== undefined}
          options={Object.keys(SOURCE_TYPES).map((value) => ({ value, label: typeMessages[value as SourceType] }))}
        />
        <SelectField
          {...bindText(form, "interval")}
          label={messages.schedule}
          emptyLabel={messages.manual}
          options={intervals.map((seconds) => ({ value: String(seconds), label: describeInterval(seconds) }))}
        />
      </div>
      <SourceFields form={form} fields={configFields.filter(({ isAdvanced }) => !isAdvanced)} />
      <SourceFields form={form} fields={credentialFields} />
      {connector?.hasCredentials && <p className="muted small">{messages.credentialsHint}</p>}
      {definition.hasPermissions && (
        <div className="columns">
          <SelectField
            {...bindText(form, "permissions")}
            label={messages.permissions}
            hint={readsPermissions && base.accessMode !== "FILE_GRANTS" && messages.needsGrants}
            disabled={connector !== undefined}
            options={[
              { value: "SOURCE", label: messages.sourcePermissions },
              { value: "BASE", label: messages.basePermissions },
            ]}
          />
          {readsPermissions && (
            <TextField
              {...bindText(form, "ttlHours")}
              label={messages.permissionsTtl}
              type="number"
              step="any"
              min={0}
              required
            />
          )}
        </div>
      )}
      <Disclosure title={messages.advanced}>
        <SourceFields form={form} fields={configFields.filter(({ isAdvanced }) => isAdvanced)} />
        {!connector && <FolderField {...bindText(form, "folder")} kbCode={kbCode} hint={messages.folderHint} />}
      </Disclosure>
      {testResult && <TestResult result={testResult} />}
    </Form>
  );
}

export function openConnectorDialog(base: Base, connector?: Connector) {
  return openDialog<Connector>({
    title: connector ? messages.editConnector : messages.addConnector,
    size: "wide",
    render: (close) => <ConnectorForm base={base} connector={connector} onClose={close} />,
  });
}
