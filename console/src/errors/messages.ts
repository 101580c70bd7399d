import { defineMessages } from "@/i18n/catalog";

export const validationMessages = defineMessages({
  above: { en: "Enter a number above {limit}.", zh: "请输入大于 {limit} 的数。" },
  integer: { en: "Enter a whole number.", zh: "请输入整数。" },
  invalid: { en: "This value is not accepted.", zh: "此值无效。" },
  json: { en: "This is not valid JSON.", zh: "这不是有效的 JSON。" },
  maximum: { en: "Enter {limit} or less.", zh: "请输入不大于 {limit} 的数。" },
  minimum: { en: "Enter {limit} or more.", zh: "请输入不小于 {limit} 的数。" },
  pattern: { en: "This contains characters that are not allowed here.", zh: "包含不允许使用的字符。" },
  required: { en: "Fill in this field.", zh: "请填写此项。" },
  staleDialog: {
    en: "Someone else changed this in the meantime. Close this dialog with ✕ and open it again: your text is kept.",
    zh: "内容已被他人修改。请点击 ✕ 关闭此对话框后重新打开，你的输入将会保留。",
  },
  technicalDetails: { en: "Technical details", zh: "技术详情" },
  tooLong: { en: "Use at most {limit} characters.", zh: "最多 {limit} 个字符。" },
  tooMany: { en: "Use at most {limit} entries.", zh: "最多 {limit} 项。" },
  tooShort: { en: "Use at least {limit} characters.", zh: "至少需要 {limit} 个字符。" },
  url: { en: "Enter a full address, such as https://example.com.", zh: "请输入完整地址，例如 https://example.com。" },
});

/** Messages by problem code. A feature adds the codes that only it can receive through `Feature.errorMessages`. */
export const errorMessages = defineMessages({
  ACCESS_CHANGED: {
    en: "Your access to a source changed during the answer. Ask again.",
    zh: "回答期间你对来源的访问权限发生了变化，请重新提问。",
  },
  ACCOUNT_DISABLED: { en: "This account is disabled. Contact an administrator.", zh: "账户已停用，请联系管理员。" },
  ADDRESS_REFUSED: { en: "This installation may not connect to that address.", zh: "本系统不允许连接该地址。" },
  AGENT_DISABLED: { en: "This agent is disabled.", zh: "该智能体已停用。" },
  CONFLICT: { en: "That is not possible in the current state.", zh: "当前状态下无法执行此操作。" },
  CREDENTIAL_REQUIRED: { en: "Enter the key or password as well.", zh: "请同时输入密钥或密码。" },
  CREDENTIAL_UNREADABLE: {
    en: "The stored credential cannot be read. Enter it again.",
    zh: "无法读取已保存的凭据，请重新输入。",
  },
  CROSS_SITE_REQUEST: {
    en: "The request came from another site. Open the console at its own address.",
    zh: "请求来自其他站点，请通过控制台自身的地址打开。",
  },
  DEADLINE_EXCEEDED: { en: "The request timed out. Try again.", zh: "请求超时，请重试。" },
  DISK_FULL: { en: "The server's disk is full. Contact an administrator.", zh: "服务器磁盘已满，请联系管理员。" },
  DUPLICATE_CODE: {
    en: "That code or name is already in use. Choose another.",
    zh: "该代码或名称已被使用，请换一个。",
  },
  FORBIDDEN: { en: "You do not have permission to do that.", zh: "你没有执行此操作的权限。" },
  INVALID_REQUEST: { en: "Some of the input is not accepted. Check it and try again.", zh: "输入有误，请检查后重试。" },
  JOB_ABANDONED: { en: "The job failed several times and was stopped.", zh: "任务多次失败，已停止。" },
  KNOWLEDGE_BASE_DISABLED: { en: "Search is turned off for this knowledge base.", zh: "该知识库已停止检索。" },
  LAST_HOLDER: { en: "At least one user must keep this permission.", zh: "至少须保留一位拥有此权限的用户。" },
  LOCAL_MODEL_NOT_READY: {
    en: "The local model is not ready yet. Try again shortly.",
    zh: "本地模型尚未就绪，请稍后重试。",
  },
  MODEL_GAVE_NO_ANSWER: { en: "The chat model gave no answer. Ask again.", zh: "对话模型没有给出回答，请重新提问。" },
  MODEL_INSTANCE_DISABLED: {
    en: "The model is disabled. Enable it or choose another.",
    zh: "模型已停用，请启用或另选一个。",
  },
  MODEL_INSTANCE_NOT_FOUND: { en: "The model no longer exists. Choose another.", zh: "模型已不存在，请另选一个。" },
  NOT_EMPTY: { en: "Remove its contents first.", zh: "请先清空其中的内容。" },
  NOT_FOUND: { en: "This does not exist, or you do not have access to it.", zh: "内容不存在或你无权访问。" },
  PERSON_ERASED: { en: "This person's data has been erased.", zh: "此人的数据已被抹除。" },
  PROVIDER_ACCOUNT_DISABLED: { en: "The model's provider account is disabled.", zh: "模型的供应商账户已停用。" },
  PROVIDER_REFUSED: { en: "The model provider refused the request.", zh: "模型供应商拒绝了请求。" },
  PROVIDER_REPLY_INVALID: { en: "The model provider's reply could not be read.", zh: "无法解析模型供应商的响应。" },
  PROVIDER_UNAVAILABLE: { en: "The model provider is not responding. Try again.", zh: "模型供应商没有响应，请重试。" },
  RATE_LIMITED: { en: "Too many requests. Wait a moment and try again.", zh: "请求过于频繁，请稍后再试。" },
  RESOLVER_UNAVAILABLE: { en: "The business system is not responding.", zh: "业务系统没有响应。" },
  REVISION_CONFLICT: {
    en: "Someone else changed this in the meantime. Your input is kept: check it and save again.",
    zh: "内容已被他人修改。你的输入已保留，请核对后再次保存。",
  },
  SEARCH_INCOMPLETE: {
    en: "Part of the search failed, so the result is unknown. Try again.",
    zh: "部分检索失败，无法确定结果，请重试。",
  },
  STORAGE_QUOTA_EXCEEDED: {
    en: "The storage quota is used up. Delete files or ask an administrator.",
    zh: "存储配额已用完，请删除文件或联系管理员。",
  },
  TOKEN_BUDGET_EXCEEDED: { en: "The model token budget is used up.", zh: "模型令牌预算已用完。" },
  TOO_LARGE: { en: "This exceeds the size limit.", zh: "内容超过大小限制。" },
  UNAUTHENTICATED: { en: "The credentials are wrong or have expired.", zh: "凭据有误或已失效。" },
  UNAVAILABLE: { en: "A service is unavailable. Try again shortly.", zh: "服务暂时不可用，请稍后重试。" },
  UNDER_HOLD: {
    en: "A legal hold or a minimum retention forbids destroying this data.",
    zh: "数据处于法律保全或最短保留期内，无法销毁。",
  },
  UNEXPECTED: { en: "Something went wrong.", zh: "出现了错误。" },
  UNREACHABLE: { en: "The connection to Citewell failed. Try again.", zh: "与 Citewell 的连接中断，请重试。" },
  VECTOR_SPACE_MISMATCH: {
    en: "The embedding model does not match the stored vectors. Rebuild the index.",
    zh: "向量模型与已存储的向量不匹配，请重建索引。",
  },
  WRONG_MODEL_TYPE: { en: "That model is of the wrong type for this purpose.", zh: "该模型的类型不适用于此用途。" },
});
