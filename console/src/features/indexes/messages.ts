import { defineMessages } from "@/i18n/catalog";

export const messages = defineMessages({
  addKey: { en: "Add a sync key", zh: "添加同步密钥" },
  businessIndexes: { en: "Business indexes", zh: "业务索引" },
  customerGroups: { en: "Their groups", zh: "所属用户组" },
  customerGroupsHint: {
    en: "As their token would list them, separated by commas.",
    zh: "与其令牌中的一致，以逗号分隔。",
  },
  deleteIndex: {
    en: "Its {count:reference|references} and its sync keys are removed. Agents that use it will fail.",
    zh: "其 {count} 条引用和同步密钥将被删除，使用它的智能体将无法工作。",
  },
  deleteResolver: { en: "The records that it serves can no longer be shown.", zh: "由其提供的记录将无法再显示。" },
  description: { en: "Let agents find live records in your own systems.", zh: "让智能体查找业务系统中的实时记录。" },
  identityDomain: { en: "Identities of", zh: "身份来源" },
  identityDomainHint: {
    en: "Users who are mapped into this application are sent as that identity.",
    zh: "已映射到该应用的用户将以映射身份发送。",
  },
  indexes: { en: "Indexes", zh: "索引" },
  keyHint: { en: "What references name as their resolverKey.", zh: "即引用中的 resolverKey。" },
  myself: { en: "Myself", zh: "我自己" },
  newIndex: { en: "New index", zh: "新建索引" },
  noIndexes: {
    en: "An administrator adds an index. Your system then syncs its records with the SDK.",
    zh: "由管理员新建索引，业务系统再通过 SDK 同步记录。",
  },
  noKeys: { en: "Add a key for the system that will send references.", zh: "为发送引用的业务系统添加密钥。" },
  noRecords: { en: "No record that you may see matches.", zh: "没有你可查看的匹配记录。" },
  noResolvers: { en: "Register a resolver, or no record can be shown.", zh: "请注册解析器，否则无法显示任何记录。" },
  partial: {
    en: "A resolver or a part of the search failed, so records may be missing.",
    zh: "解析器或部分检索失败，结果可能不完整。",
  },
  processing: { en: "Computing vectors", zh: "正在计算向量" },
  ready: { en: "Ready", zh: "就绪" },
  record: { en: "Record", zh: "记录" },
  references: { en: "References", zh: "引用数" },
  register: { en: "Register a resolver", zh: "注册解析器" },
  replaceSecret: {
    en: "Calls are signed with the new secret at once. No record can be shown until your system has it.",
    zh: "调用将立即改用新密钥签名。业务系统更新密钥前，记录将无法显示。",
  },
  resolverKey: { en: "Key", zh: "标识" },
  resolvers: { en: "Resolvers", zh: "解析器" },
  resolversHint: {
    en: "A resolver is your system's endpoint that says what a user may see now. It serves the indexes of its own scope.",
    zh: "解析器是业务系统提供的接口，决定用户此刻能看到什么。仅服务于同一范围的索引。",
  },
  revokeKey: { en: "Syncs that use it will be refused.", zh: "使用此密钥的同步将被拒绝。" },
  sourceSystem: { en: "Source system", zh: "来源系统" },
  syncKeys: { en: "Sync keys", zh: "同步密钥" },
  tenantId: { en: "Tenant ID", zh: "租户 ID" },
  testAs: { en: "Search as", zh: "检索身份" },
  testTitle: { en: "Test {name}", zh: "测试 {name}" },
  timeoutSeconds: { en: "Timeout in seconds", zh: "超时（秒）" },
  userOf: { en: "A user of {name}", zh: "{name} 的用户" },
});

export const causeMessages = defineMessages({
  INDEX_EMPTY: {
    en: "The index is empty. Your system has not synced any references.",
    zh: "索引为空，业务系统尚未同步任何引用。",
  },
  NO_MATCH: { en: "No reference's text matches the question.", zh: "没有任何引用的文本与问题匹配。" },
  SEARCH_INCOMPLETE: {
    en: "No keyword matches, and the search by meaning is not ready. Try again shortly.",
    zh: "没有关键词匹配，且语义检索尚未就绪，请稍后重试。",
  },
  NOT_IN_AUDIENCE: {
    en: "References match, but their audience does not include this person.",
    zh: "有匹配的引用，但其受众不包含此人。",
  },
  RESOLVER_MISSING: {
    en: "References match, but no resolver with their key is registered in this index's scope.",
    zh: "有匹配的引用，但该索引的范围内没有注册对应标识的解析器。",
  },
  RESOLVER_FAILED: {
    en: "References match, but the call to their resolver failed.",
    zh: "有匹配的引用，但调用其解析器失败。",
  },
  RESOLVER_DENIED: {
    en: "References match, but the resolver returned none of their records for this person.",
    zh: "有匹配的引用，但解析器没有为此人返回任何记录。",
  },
});
