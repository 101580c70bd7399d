import { defineMessages } from "@/i18n/catalog";

export const messages = defineMessages({
  audit: { en: "Audit log", zh: "审计日志" },
  compliance: { en: "Compliance", zh: "合规" },
  erasures: { en: "Erasures", zh: "抹除" },
  holds: { en: "Legal holds", zh: "法律保全" },
  mappings: { en: "User mapping", zh: "用户映射" },
  policies: { en: "Retention policies", zh: "保留策略" },
});

export const complianceErrorMessages = defineMessages({
  CONFIRMATION_REQUIRED: {
    en: "The preview has expired. Cancel, and review it again.",
    zh: "预览已过期，请取消后重新查看。",
  },
  HOLD_TARGET_NOT_FOUND: {
    en: "That knowledge base or conversation does not exist. Check its code or ID.",
    zh: "该知识库或会话不存在，请核对代码或 ID。",
  },
  HOLD_TOO_LATE: { en: "The data was deleted before the hold took effect.", zh: "数据在保全生效前已被删除。" },
  IDENTITY_ALREADY_MAPPED: {
    en: "One of the two is already linked in this application. Remove that link first.",
    zh: "其中一方在该应用中已有映射，请先移除该映射。",
  },
});

export const holdMessages = defineMessages({
  addPolicy: { en: "Add a policy", zh: "添加策略" },
  alreadyErased: {
    en: "An erasure of this person began first. Only the data that remains can be kept.",
    zh: "对此人的抹除已先行开始，只能保全剩余的数据。",
  },
  baseCode: { en: "Knowledge base code", zh: "知识库代码" },
  conversationId: { en: "Conversation ID", zh: "会话 ID" },
  destroy: { en: "Destroy", zh: "销毁" },
  destroysAfter: { en: "Data is destroyed when it is {days:day|days} old.", zh: "数据保存满 {days} 天即被销毁。" },
  destroysNothing: { en: "No existing data will be destroyed.", zh: "不会销毁任何现有数据。" },
  destroysNow: {
    en: "This existing data will be destroyed permanently, unless a hold keeps it:",
    zh: "以下现有数据将被永久销毁（处于保全中的除外）：",
  },
  holdRemaining: { en: "Keep the remaining data", zh: "保全剩余数据" },
  holdsHint: {
    en: "Nothing that a hold covers is destroyed, even by an erasure or a retention policy.",
    zh: "保全范围内的数据不会被销毁，抹除和保留策略也不例外。",
  },
  keepsFor: {
    en: "Data cannot be destroyed before it is {days:day|days} old.",
    zh: "数据保存未满 {days} 天时不能销毁。",
  },
  maxDays: { en: "Destroy after (days)", zh: "最长保留（天）" },
  maximumTooLow: { en: "Enter at least the minimum number of days.", zh: "不能小于最短保留天数。" },
  minDays: { en: "Keep at least (days)", zh: "最短保留（天）" },
  moreItems: { en: "and {count} more", zh: "及其他 {count} 项" },
  noHolds: { en: "Place a hold to keep someone's data from being destroyed.", zh: "添加保全，可防止相关数据被销毁。" },
  noPolicies: {
    en: "Add a policy to keep data for a time, or to destroy it after one.",
    zh: "添加策略，以设定数据的最短或最长保留时间。",
  },
  periodRequired: { en: "Enter a minimum, a maximum or both.", zh: "请至少填写最短或最长保留天数中的一项。" },
  placeHold: { en: "Place a hold", zh: "添加保全" },
  policyPrefix: { en: "Retention policy:", zh: "保留策略：" },
  reason: { en: "Reason", zh: "原因" },
  release: { en: "Release", zh: "解除" },
  releaseMessage: {
    en: "Deletions and erasures that it held back will go ahead.",
    zh: "此前被阻止的删除和抹除将继续执行。",
  },
  releaseTitle: { en: "Release the hold on {name}?", zh: "解除对 {name} 的保全？" },
  removeTitle: { en: "Remove the policy for {name}?", zh: "移除 {name} 的保留策略？" },
  review: { en: "Review", zh: "预览" },
  reviewTitle: { en: "Review the policy", zh: "预览保留策略" },
  savePolicy: { en: "Save the policy", zh: "保存策略" },
  since: { en: "Since", zh: "开始时间" },
  target: { en: "Applies to", zh: "适用对象" },
});

export const targetKindNames = defineMessages({
  PERSON: { en: "Person", zh: "个人" },
  BASE: { en: "Knowledge base", zh: "知识库" },
  CONVERSATION: { en: "Conversation", zh: "会话" },
});

export const holdStateNames = defineMessages({
  PLACING: { en: "Taking effect", zh: "生效中" },
  ACTIVE: { en: "Active", zh: "已生效" },
  RELEASING: { en: "Being released", zh: "解除中" },
});

export const mappingMessages = defineMessages({
  add: { en: "Add a link", zh: "添加映射" },
  description: {
    en: "Resolvers receive the linked identity, and holds and erasures follow the link.",
    zh: "解析器会收到关联的身份，保全和抹除也会一并处理。",
  },
  empty: { en: "Link a user to their ID in one of your applications.", zh: "将用户与其在业务应用中的 ID 关联。" },
  extendsPolicy: {
    en: "A retention policy on one of the two will also apply to the other.",
    zh: "其中一方的保留策略也将适用于另一方。",
  },
  identity: { en: "Identity in the application", zh: "应用中的身份" },
  noApplications: {
    en: "No application is registered yet. An administrator registers one under Administration.",
    zh: "尚未注册应用。请管理员在“系统管理”中注册。",
  },
  remove: { en: "The two identities become separate again.", zh: "两个身份将不再关联。" },
  removeTitle: { en: "Remove the link to {name}?", zh: "移除与 {name} 的映射？" },
});

export const erasureMessages = defineMessages({
  completed: { en: "Completed", zh: "完成时间" },
  confirmPerson: { en: "I have checked who this is", zh: "我已核对此人身份" },
  data: { en: "Data", zh: "数据" },
  description: {
    en: "An erasure removes a person's data from every service, and gives a receipt.",
    zh: "从所有服务中删除某人的数据，并出具回执。",
  },
  downloadReceipt: { en: "Download the receipt", zh: "下载回执" },
  empty: {
    en: "Nobody has been erased. Start here when a person asks for it.",
    zh: "还没有抹除记录。收到请求时可在此发起。",
  },
  erase: { en: "Erase", zh: "抹除" },
  eraseMessage: {
    en: "The memories, conversations and logs of {name} and of their linked identities are destroyed. This cannot be undone.",
    zh: "{name} 及其关联身份的记忆、会话和日志将被销毁，且无法恢复。",
  },
  erasePerson: { en: "Erase a person", zh: "抹除某人" },
  held: { en: "Held", zh: "被保全" },
  heldReason: {
    en: "A legal hold or a minimum retention keeps some of it. The erasure resumes when that ends.",
    zh: "部分数据处于法律保全或最短保留期内，结束后抹除将继续。",
  },
  kept: { en: "Kept", zh: "已保留" },
  outOfReach: { en: "Out of its reach", zh: "无法涵盖的范围" },
  receipt: { en: "Receipt", zh: "回执" },
  receiptTitle: { en: "Erasure receipt", zh: "抹除回执" },
  removed: { en: "Removed", zh: "已删除" },
  requested: { en: "Requested", zh: "发起时间" },
  tenant: { en: "Tenant", zh: "租户" },
  waitingFor: { en: "Waiting for {services}", zh: "等待 {services}" },
});

export const erasureStateNames = defineMessages({
  RUNNING: { en: "Running", zh: "进行中" },
  HELD: { en: "Held", zh: "保全中" },
  COMPLETED: { en: "Completed", zh: "已完成" },
});

/** Keyed by the names of the services' retention hooks. */
export const dataNames = defineMessages({
  "answer ratings": { en: "Answer ratings", zh: "回答评价" },
  "answers and their evidence": { en: "Answers and their evidence", zh: "回答及其证据" },
  "audit events": { en: "Audit events", zh: "审计事件" },
  "business references": { en: "Business references", zh: "业务引用" },
  conversations: { en: "Conversations", zh: "会话" },
  "earlier revisions": { en: "Earlier revisions of files", zh: "文件的历史版本" },
  "file grants": { en: "File grants", zh: "文件授权" },
  files: { en: "Files", zh: "文件" },
  "hit logs": { en: "Search logs", zh: "检索日志" },
  memories: { en: "Memories", zh: "记忆" },
  "memory groups": { en: "Memory groups", zh: "记忆分组" },
  "memory history": { en: "Memory history", zh: "记忆历史" },
  "memory outbox": { en: "Pending memory updates", zh: "待处理的记忆更新" },
  "memory projection": { en: "Memory index", zh: "记忆索引" },
  "memory request ids": { en: "Memory request IDs", zh: "记忆请求 ID" },
  "model usage": { en: "Model usage", zh: "模型用量" },
  "platform account": { en: "User account", zh: "用户账户" },
  "rights to call agents": { en: "Permissions to call agents", zh: "调用智能体的权限" },
  "source identity links": { en: "Links to source identities", zh: "与来源身份的关联" },
  summaries: { en: "Summaries", zh: "摘要" },
  "user mappings": { en: "User mappings", zh: "用户映射" },
});

export const keptReasons = defineMessages({
  "audit events": {
    en: "The audit log is append-only. It contains IDs and actions, but no content.",
    zh: "审计日志只能追加，其中只有 ID 和操作，不含内容。",
  },
  "platform account": {
    en: "Names, roles and keys remain. Disable the user under Administration.",
    zh: "姓名、角色和密钥仍会保留，请在“系统管理”中停用该用户。",
  },
});

/** Keyed by the first word of the receipt's `outOfReach` entries. */
export const outOfReachTexts = defineMessages({
  Backups: {
    en: "Backups, replicas' archives and write-ahead logs, until they expire.",
    zh: "备份、副本归档和预写日志（直至其过期）。",
  },
  Database: {
    en: "Database pages that PostgreSQL has not yet vacuumed and overwritten.",
    zh: "PostgreSQL 尚未清理和覆盖的数据页。",
  },
  Source: {
    en: "Source systems, and the model providers and applications that received the data.",
    zh: "来源系统，以及已收到数据的模型供应商和应用。",
  },
  Files: {
    en: "Files in knowledge bases, and other people's conversations, that mention the person.",
    zh: "提及此人的知识库文件和他人的会话。",
  },
  Exports: { en: "Exports that were downloaded.", zh: "已下载的导出文件。" },
});
