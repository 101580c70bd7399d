import { defineMessages } from "@/i18n/catalog";

export const messages = defineMessages({
  actsFor: { en: "Acts for the users of", zh: "代表哪个应用的用户" },
  actsForApplication: { en: "Acts for an application's users", zh: "代表应用的用户" },
  actsForHint: {
    en: "With an application, each request names its user in the X-Citewell-User header.",
    zh: "选择应用后，每个请求须在 X-Citewell-User 请求头中指明用户。",
  },
  addKey: { en: "Add a key", zh: "添加密钥" },
  alsoDisables: { en: "It also disables or removes:", zh: "同时停用或移除：" },
  apiKey: { en: "API key", zh: "API 密钥" },
  apiKeys: { en: "API keys", zh: "API 密钥" },
  disableAll: { en: "Disable all", zh: "全部停用" },
  expiryHint: {
    en: "The key works until the end of that day. Leave it empty for no expiry.",
    zh: "密钥在当天结束前有效。留空表示永不过期。",
  },
  hasLeaked: { en: "Has the key leaked?", zh: "密钥是否已泄露？" },
  lastCredential: {
    en: "This key is the last way for an administrator to sign in. Set a password or add another key first.",
    zh: "此密钥是管理员登录的最后途径，请先设置密码或添加其他密钥。",
  },
  leaked: { en: "Yes, or it may have: show what was made with it", zh: "是或可能：查看用它创建的内容" },
  leakedMessage: {
    en: "This revokes the key, and the keys and sign-ins made with it.",
    zh: "将撤销此密钥及用它创建的密钥和登录。",
  },
  limitTo: { en: "Limit to", zh: "权限上限" },
  noApplication: { en: "No application", zh: "不代表应用" },
  noKeys: {
    en: "Add a key to use the API, the SDK or an MCP client.",
    zh: "添加密钥即可使用 API、SDK 或 MCP 客户端。",
  },
  noRole: { en: "No role", zh: "无角色" },
  notLeaked: { en: "No: keep what was made with it", zh: "否：保留用它创建的内容" },
  otherActions: { en: "Review these other actions in the audit log:", zh: "请在审计日志中核查以下其他操作：" },
  requestsPerMinute: { en: "Requests a minute", zh: "每分钟请求数" },
  revokeMessage: { en: "Programs that use it stop working at once.", zh: "使用此密钥的程序将立即失效。" },
  rights: { en: "Rights", zh: "全局权限" },
  unlimited: { en: "All that the user may do", zh: "与用户权限相同" },
});

export const accessKindNames = defineMessages({
  USER: { en: "User", zh: "用户" },
  PASSWORD: { en: "Password", zh: "密码" },
  RIGHT: { en: "Right", zh: "全局权限" },
  MEMBERSHIP: { en: "Membership", zh: "成员资格" },
  PROVIDER_GROUP: { en: "Group mapping", zh: "用户组映射" },
  ROLE: { en: "Role", zh: "角色" },
  APPLICATION: { en: "Application", zh: "应用" },
  SYNC_KEY: { en: "Sync key", zh: "同步密钥" },
  MAPPING: { en: "User mapping", zh: "用户映射" },
  TENANT: { en: "Tenant", zh: "租户" },
  GRANT: { en: "File grant", zh: "文件授权" },
  WEBHOOK: { en: "Webhook", zh: "Webhook" },
});
