import type { fieldMessages, typeMessages } from "./messages";

export type SourceType = keyof typeof typeMessages;

export interface SourceField {
  name: keyof typeof fieldMessages;
  /** A "flag" is true by default. A "keyFile" holds all credentials as JSON. */
  kind?: "text" | "secret" | "number" | "lines" | "flag" | "keyFile";
  choices?: string[];
  required?: boolean;
  isAdvanced?: boolean;
  placeholder?: string;
}

interface SourceDefinition {
  config: SourceField[];
  credentials: SourceField[];
  hasPermissions?: boolean;
}

const requireField = (name: SourceField["name"], options?: Partial<SourceField>): SourceField => ({
  name,
  required: true,
  ...options,
});
const advancedField = (name: SourceField["name"], options?: Partial<SourceField>): SourceField => ({
  name,
  isAdvanced: true,
  ...options,
});

const URL_FIELD = requireField("url", { placeholder: "https://" });
const PORT_FIELD = advancedField("port", { kind: "number" });
const HTTP_CREDENTIALS: SourceField[] = [
  { name: "username" },
  { name: "password", kind: "secret" },
  { name: "token", kind: "secret" },
];
const PASSWORD_CREDENTIALS = [requireField("username"), requireField("password", { kind: "secret" })];

export const PATTERN_FIELDS = [
  advancedField("include", { kind: "lines", placeholder: "HR/*" }),
  advancedField("exclude", { kind: "lines", placeholder: "*.csv" }),
];

export const SOURCE_TYPES: Record<SourceType, SourceDefinition> = {
  website: {
    config: [
      URL_FIELD,
      { name: "crawl", kind: "flag" },
      advancedField("pathPrefix"),
      advancedField("maxPages", { kind: "number" }),
    ],
    credentials: HTTP_CREDENTIALS,
  },
  smb: {
    config: [
      requireField("host"),
      requireField("share"),
      { name: "path" },
      PORT_FIELD,
      advancedField("sharePermissions", { kind: "flag" }),
    ],
    credentials: PASSWORD_CREDENTIALS,
    hasPermissions: true,
  },
  sharepoint: {
    config: [
      requireField("tenantId"),
      { name: "siteUrl" },
      { name: "user" },
      advancedField("graphUrl"),
      advancedField("loginUrl"),
    ],
    credentials: [requireField("clientId"), requireField("clientSecret", { kind: "secret" })],
    hasPermissions: true,
  },
  "google-drive": {
    config: [requireField("folderId"), { name: "delegatedUser" }, advancedField("apiUrl"), advancedField("tokenUrl")],
    credentials: [requireField("keyFile", { kind: "keyFile" })],
    hasPermissions: true,
  },
  confluence: {
    config: [
      URL_FIELD,
      { name: "edition", choices: ["CLOUD", "DATA_CENTER"] },
      advancedField("spaces", { kind: "lines" }),
    ],
    credentials: HTTP_CREDENTIALS,
    hasPermissions: true,
  },
  feishu: {
    config: [
      { name: "spaces", kind: "lines" },
      advancedField("url", { placeholder: "https://open.feishu.cn" }),
      advancedField("wikiUrl"),
    ],
    credentials: [requireField("appId"), requireField("appSecret", { kind: "secret" })],
    hasPermissions: true,
  },
  s3: {
    config: [
      requireField("bucket"),
      { name: "prefix" },
      { name: "region", placeholder: "us-east-1" },
      { name: "endpoint" },
    ],
    credentials: [
      { name: "accessKeyId" },
      { name: "secretAccessKey", kind: "secret" },
      { name: "sessionToken", kind: "secret" },
    ],
  },
  webdav: { config: [URL_FIELD], credentials: HTTP_CREDENTIALS },
  git: { config: [URL_FIELD, { name: "branch" }], credentials: HTTP_CREDENTIALS },
  imap: {
    config: [
      requireField("host"),
      { name: "security", choices: ["TLS", "STARTTLS", "NONE"] },
      PORT_FIELD,
      advancedField("mailboxes", { kind: "lines" }),
    ],
    credentials: PASSWORD_CREDENTIALS,
  },
  directory: { config: [requireField("path", { placeholder: "/srv/documents" })], credentials: [] },
};
